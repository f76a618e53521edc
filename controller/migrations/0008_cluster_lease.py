from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('controller', '0007_finding_life_and_notifications'),
    ]

    operations = [
        migrations.AddField(
            model_name='cluster',
            name='database_id',
            field=models.CharField(blank=True, db_default='', default='', max_length=32),
        ),
        migrations.AddField(
            model_name='cluster',
            name='lease_expires_at',
            field=models.DateTimeField(help_text='Empty while nsdash goes on without the Lease.', null=True),
        ),
        migrations.AddField(
            model_name='cluster',
            name='other_writer',
            field=models.TextField(blank=True, db_default='', default='', help_text='Who holds the Lease instead.'),
        ),
        migrations.AddField(
            model_name='cluster',
            name='restored_at',
            field=models.DateTimeField(help_text='When this database was last found to be a restored copy.', null=True),
        ),
        migrations.AddField(
            model_name='cluster',
            name='revision',
            field=models.BigIntegerField(db_default=0, default=0, help_text='Goes up with each renewal of the Lease.'),
        ),
        migrations.AddField(
            model_name='cluster',
            name='superseded',
            field=models.BooleanField(db_default=False, default=False, help_text='Another database wrote last.'),
        ),
    ]
