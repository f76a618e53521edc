"""What lives as long as a Celery worker. `runtime` builds the parts, and `celery` hangs them on the worker."""
