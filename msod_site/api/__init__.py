"""What every part of the REST API shares: tokens, errors, pages, and its reference."""
