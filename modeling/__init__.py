"""Runs, trained models and evaluations."""

import os

# By default torch's threads spin while they wait for one another, which makes training several
# times slower as soon as anything else wants a core. torch reads this when it is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
