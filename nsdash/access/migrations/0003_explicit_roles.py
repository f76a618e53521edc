from django.conf import settings
from django.db import migrations


def give_each_account_its_role(apps, schema_editor):
    """An account with no profile was a viewer of everything, and from here on may do nothing."""
    profiles = apps.get_model("access", "Profile").objects
    for user in apps.get_model(settings.AUTH_USER_MODEL).objects.filter(profile=None):
        profiles.create(user=user, role="administrator" if user.is_superuser else "viewer", limited=False)


class Migration(migrations.Migration):
    dependencies = [("access", "0002_identities")]

    operations = [migrations.RunPython(give_each_account_its_role, migrations.RunPython.noop)]
