from django.db import migrations


def delete_profiles_of_sso_accounts(apps, schema_editor):
    """The groups of such an account decide its access, and nothing reads its profile."""
    apps.get_model("access", "Profile").objects.filter(user__username__startswith="sso:", user__identity__isnull=False).delete()


class Migration(migrations.Migration):
    dependencies = [("access", "0005_creators_from_history")]

    operations = [migrations.RunPython(delete_profiles_of_sso_accounts, migrations.RunPython.noop)]
