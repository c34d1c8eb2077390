"""The API of datasets, their people, samples, versions and jobs."""
