"""Checking, cleaning, backing up, restoring and upgrading an installation."""
