"""Work that runs away from the request, on a Celery worker or in a command."""
