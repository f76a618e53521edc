from importlib import import_module

from django.contrib.admin.apps import SimpleAdminConfig


class AdminConfig(SimpleAdminConfig):
    default_site = "nsdash.admin.site.Site"

    def ready(self) -> None:
        super().ready()
        for module in ("tenants", "accounts", "tokens"):
            import_module(f"nsdash.admin.{module}")
