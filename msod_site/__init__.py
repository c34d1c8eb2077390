"""Settings, accounts, jobs and storage: the base that the three apps stand on."""

import os

# By default torch's threads spin while they wait for one another, which makes training and clicks
# several times slower as soon as anything else wants a core. It is read when torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
