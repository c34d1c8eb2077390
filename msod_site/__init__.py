"""Settings, accounts, jobs and storage: the base that the three apps stand on."""
