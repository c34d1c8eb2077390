"""The pages of campaigns, review and quality."""
