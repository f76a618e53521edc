"""Names the model of findings apart from the judges' class, and lets the database enforce two more foreign keys."""

import django.db.models.deletion
from django.db import migrations, models


def delete_orphans(apps, schema_editor):
    """The first release deleted old records without knowing these tables."""
    uids = apps.get_model("controller", "Namespace").objects.values("uid")
    for name in ("Announced", "FormerRoute"):
        apps.get_model("controller", name).objects.filter(namespace__isnull=False).exclude(namespace__in=uids).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("controller", "0011_erase_remnants"),
    ]

    operations = [
        migrations.AlterModelTable("Finding", "controller_finding"),
        migrations.RenameModel("Finding", "StoredFinding"),
        migrations.AlterModelOptions("StoredFinding", {"verbose_name": "finding"}),
        migrations.RunPython(delete_orphans, migrations.RunPython.noop),
        migrations.AlterField(
            "Announced",
            "namespace",
            models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="controller.namespace"
            ),
        ),
        migrations.AlterField(
            "FormerRoute",
            "namespace",
            models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="controller.namespace"
            ),
        ),
    ]
