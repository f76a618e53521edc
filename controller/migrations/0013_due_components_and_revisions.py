from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("controller", "0012_stored_finding_and_constraints"),
    ]

    operations = [
        migrations.RenameField("Namespace", "due_part", "due_components"),
        migrations.AlterField(
            "Namespace",
            "due_components",
            models.TextField(blank=True, default="", help_text="Or only these, with commas between."),
        ),
        migrations.AddField(
            "OwnedObject",
            "revision",
            models.CharField(blank=True, help_text="Of the object, as a round last saw or wrote it.", max_length=64),
        ),
        migrations.AddField(
            "Cluster",
            "profile_counts_outdated",
            models.BooleanField(default=False, help_text="A round has applied profiles since."),
        ),
    ]
