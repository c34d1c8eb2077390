"""Django's PostgreSQL backend, made to behave as SQLite does, so that one code serves both."""
