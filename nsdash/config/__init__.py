"""The parts of Django's and Celery's settings that take code: backends, the data folder, log formats and SSO."""
