"""The long-lived parts of a Celery worker. `runtime` builds them, and `celery` attaches them to the worker."""
