"""Leaves no trace in an SQLite file of what the last two migrations took out of its rows."""

from django.db import migrations

from controller.database.remnants import erase_remnants


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("controller", "0010_owned_objects"),
    ]

    operations = [
        migrations.RunPython(lambda apps, editor: erase_remnants(editor.connection), migrations.RunPython.noop),
    ]
