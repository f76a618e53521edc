import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('controller', '0006_held_objects_and_due_part'),
    ]

    operations = [
        migrations.CreateModel(
            name='Notification',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(db_index=True)),
                ('tone', models.CharField(max_length=8)),
                ('title', models.TextField()),
                ('body', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Receiver',
            fields=[
                ('key', models.CharField(help_text='A keyed hash of its URL.', max_length=64, primary_key=True, serialize=False)),
                ('name', models.TextField(help_text='Its place in the setting, and its scheme.')),
                ('delivered_up_to', models.BigIntegerField(help_text='The id of the last notification that it took.')),
                ('delivered_at', models.DateTimeField(null=True)),
                ('attempts', models.IntegerField(default=0, help_text='Failures in a row.')),
                ('failing_since', models.DateTimeField(null=True)),
                ('problem', models.TextField(blank=True, default='')),
                ('retry_at', models.DateTimeField(null=True)),
                ('claim', models.CharField(blank=True, default='', max_length=32)),
                ('claim_until', models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name='cluster',
            name='briefed_at',
            field=models.DateTimeField(help_text='When the problems from before notifications were summed up.', null=True),
        ),
        migrations.AddField(
            model_name='finding',
            name='since',
            field=models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), default=django.utils.timezone.now, help_text='When nsdash first saw it.'),
        ),
        migrations.CreateModel(
            name='Announced',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cause', models.TextField()),
                ('since', models.DateTimeField()),
                ('ended_at', models.DateTimeField(help_text='It is gone, but not yet for long enough.', null=True)),
                ('namespace', models.ForeignKey(db_constraint=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='controller.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='FormerRoute',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text="A hash of the trigger's name and the requests that it took.", max_length=32)),
                ('bucket', models.CharField(db_index=True, max_length=32)),
                ('row', models.JSONField(help_text='As it was in the route table.')),
                ('at', models.DateTimeField(db_index=True)),
                ('deleted', models.BooleanField()),
                ('manager', models.TextField(blank=True)),
                ('namespace', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='controller.namespace')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('namespace', 'key'), name='one_former_route')],
            },
        ),
    ]
