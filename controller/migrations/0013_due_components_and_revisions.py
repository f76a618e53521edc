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
        migrations.AlterField(
            "Namespace",
            "judged_generation",
            models.BigIntegerField(default=0, help_text="That of the last round that ended."),
        ),
        migrations.RemoveIndex("StoredFinding", "finding_cause"),
        migrations.RenameField("StoredFinding", "first", "first_of_cause"),
        migrations.AlterField(
            "StoredFinding",
            "first_of_cause",
            models.BooleanField(help_text="Set on one row per component and cause, so causes count cheaply."),
        ),
        migrations.AddIndex(
            "StoredFinding",
            models.Index(
                fields=["reason", "severity", "namespace"],
                name="finding_cause",
                condition=models.Q(first_of_cause=True),
            ),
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
