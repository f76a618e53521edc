from django.apps import AppConfig


class AccessConfig(AppConfig):
    name = "nsdash.access"

    def ready(self) -> None:
        import nsdash.celery  # noqa: F401 (actions wake the workers through it)
        from nsdash.access import changes, deactivation, sessions

        deactivation.connect()
        changes.connect()
        sessions.connect()
