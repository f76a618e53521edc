import django.db.models.deletion
from django.db import migrations, models


def fill_new_columns(apps, schema_editor):
    """A receiver's place in the messages becomes its deliveries, and an announced cause covers its present objects."""
    Announced, Cluster, Delivery, Notification, Receiver, StoredFinding = (
        apps.get_model("controller", name)
        for name in ("Announced", "Cluster", "Delivery", "Notification", "Receiver", "StoredFinding")
    )
    Cluster.objects.exclude(briefed_at=None).update(briefed=[""])
    for receiver in Receiver.objects.all():
        waiting = Notification.objects.filter(pk__gt=receiver.delivered_up_to).order_by("pk")
        Delivery.objects.bulk_create(Delivery(receiver=receiver, notification=each) for each in waiting)
    for row in list(Announced.objects.filter(cause__startswith="finding ")):
        _, severity, reason = row.cause.split(" ", 2)
        found = StoredFinding.objects.filter(namespace=row.namespace_id, severity=severity, reason=reason)
        for title in sorted(set(found.values_list("object", flat=True))):
            row.object = title
            row.save()
            row.pk = None  # The next one is a copy.
    if schema_editor.connection.vendor == "postgresql":  # It alters no table that has checks pending.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [
        ("controller", "0014_traffic"),
    ]

    operations = [
        migrations.AddField(
            model_name='announced',
            name='audience',
            field=models.CharField(blank=True, default='', max_length=63),
        ),
        migrations.AddField(
            model_name='announced',
            name='incident',
            field=models.CharField(blank=True, default='', help_text="Shared by one message's problems.", max_length=32),
        ),
        migrations.AddField(
            model_name='announced',
            name='object',
            field=models.TextField(blank=True, default='', help_text='That of the finding.'),
        ),
        migrations.AddField(
            model_name='announced',
            name='silenced',
            field=models.BooleanField(default=False, help_text='If it outlasts its silence, it is announced again.'),
        ),
        migrations.AddField(
            model_name='cluster',
            name='briefed',
            field=models.JSONField(default=list, help_text='The audiences that have had their summary of old problems.'),
        ),
        migrations.AddField(
            model_name='componentstatus',
            name='ignored',
            field=models.JSONField(blank=True, help_text='The findings that the tenant has chosen to ignore.', null=True),
        ),
        migrations.AddField(
            model_name='notification',
            name='audience',
            field=models.CharField(blank=True, default='', max_length=63),
        ),
        migrations.AddField(
            model_name='notification',
            name='incidents',
            field=models.JSONField(default=list, help_text='The one that it opens or, if it is a recovery, closes.'),
        ),
        migrations.AddField(
            model_name='receiver',
            name='owners',
            field=models.JSONField(default=list, help_text='Its tags. With none, it hears of every tenant.'),
        ),
        migrations.AddField(
            model_name='receiver',
            name='tries_another',
            field=models.BooleanField(default=False, help_text='Its next try is not with its oldest message.'),
        ),
        migrations.AlterField(
            model_name='receiver',
            name='key',
            field=models.CharField(help_text='A keyed hash of its URL and its tags.', max_length=64, primary_key=True, serialize=False),
        ),
        migrations.AlterField(
            model_name='receiver',
            name='name',
            field=models.TextField(help_text='Its place in the settings, and its scheme.'),
        ),
        migrations.CreateModel(
            name='Delivery',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('failures', models.IntegerField(default=0, help_text='How often it was refused, or got no answer.')),
                ('is_last_try', models.BooleanField(default=False, help_text='The receiver has taken a later message since.')),
                ('not_before', models.DateTimeField(help_text='Set while later messages may pass it.', null=True)),
                ('notification', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='controller.notification')),
                ('receiver', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='backlog', to='controller.receiver')),
            ],
        ),
        migrations.CreateModel(
            name='Silence',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('finding', models.CharField(blank=True, help_text='The one reason that it covers. Empty for all.', max_length=100)),
                ('by', models.TextField()),
                ('reason', models.TextField()),
                ('until', models.DateTimeField()),
                ('namespace', models.ForeignKey(help_text='Null for all.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='controller.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='TakenRoute',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('namespace', models.CharField(max_length=63)),
                ('trigger', models.CharField(max_length=253)),
                ('from_namespace', models.CharField(max_length=63)),
                ('at', models.DateTimeField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('namespace', 'trigger'), name='one_taken_route')],
            },
        ),
        migrations.RunPython(fill_new_columns),
        migrations.RemoveField(
            model_name='cluster',
            name='briefed_at',
        ),
        migrations.RemoveField(
            model_name='receiver',
            name='delivered_up_to',
        ),
    ]
