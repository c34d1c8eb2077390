"""Help with drawing that uses every band: the wand, superpixels and click-to-segment."""

import os

# Clicks are answered while other work runs, and torch's threads would spin waiting for each other.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
