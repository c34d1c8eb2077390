"""The API of runs, models, evaluations, leaderboards and studies."""
