import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Archive',
            fields=[
                ('id', models.TextField(primary_key=True, serialize=False)),
                ('first_seen', models.DateTimeField()),
                ('state', models.CharField(db_index=True, max_length=12)),
                ('packages', models.JSONField(default=list, help_text='Each as namespace/name.')),
            ],
        ),
        migrations.CreateModel(
            name='Cluster',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('paused', models.BooleanField(default=False)),
                ('paused_by', models.TextField(blank=True, default='')),
                ('pause_reason', models.TextField(blank=True, default='')),
                ('paused_until', models.DateTimeField(blank=True, null=True)),
                ('uid', models.CharField(blank=True, help_text='Of the namespace kube-system.', max_length=64)),
                ('server', models.TextField(blank=True)),
                ('install', models.JSONField(default=dict)),
                ('observe', models.BooleanField(default=False)),
                ('synced', models.BooleanField(default=False, help_text='The leader has listed the cluster.')),
                ('problem', models.TextField(blank=True)),
                ('watcher_contact_at', models.DateTimeField(null=True)),
                ('reconciler_ran_at', models.DateTimeField(null=True)),
                ('archives_checked_at', models.DateTimeField(null=True)),
                ('archives_problem', models.TextField(blank=True)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Lease',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('holder', models.TextField(blank=True)),
                ('term', models.BigIntegerField(default=0)),
                ('expires_at', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='ClusterObject',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('namespace', models.CharField(blank=True, max_length=63)),
                ('kind', models.CharField(max_length=32)),
                ('name', models.TextField()),
                ('data', models.TextField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('namespace', 'kind', 'name'), name='one_object')],
            },
        ),
        migrations.CreateModel(
            name='Counter',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('labels', models.CharField(blank=True, max_length=200)),
                ('value', models.FloatField(default=0)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('name', 'labels'), name='one_counter')],
            },
        ),
        migrations.CreateModel(
            name='Namespace',
            fields=[
                ('paused', models.BooleanField(default=False)),
                ('paused_by', models.TextField(blank=True, default='')),
                ('pause_reason', models.TextField(blank=True, default='')),
                ('paused_until', models.DateTimeField(blank=True, null=True)),
                ('uid', models.CharField(max_length=64, primary_key=True, serialize=False, verbose_name='UID')),
                ('name', models.CharField(max_length=63)),
                ('first_seen', models.DateTimeField()),
                ('wanted_by', models.TextField(help_text='The selector or list under which it was last managed.')),
                ('gone', models.BooleanField(default=False, help_text='The cluster no longer has this UID.')),
                ('phase', models.CharField(choices=[('pending', 'Pending'), ('active', 'Active'), ('failed', 'Failed'), ('leaving', 'Leaving'), ('removing', 'Removing'), ('terminating', 'Terminating'), ('removed', 'Removed')], default='pending', max_length=12)),
                ('phase_since', models.DateTimeField()),
                ('health', models.CharField(choices=[('ok', 'OK'), ('warning', 'Warning'), ('error', 'Error'), ('unknown', 'Unknown')], default='unknown', max_length=8)),
                ('served', models.CharField(default='unknown', max_length=8)),
                ('generation', models.BigIntegerField(default=1)),
                ('observed_generation', models.BigIntegerField(default=0)),
                ('judged_generation', models.BigIntegerField(default=0, help_text='The last one dispatched in full.')),
                ('resync_generation', models.BigIntegerField(default=0, help_text='The last one that a resync made.')),
                ('due_at', models.DateTimeField(blank=True, null=True)),
                ('priority', models.SmallIntegerField(choices=[(0, 'Change'), (1, 'New'), (2, 'Fleet'), (3, 'Sweep')], default=3)),
                ('dirty', models.BooleanField(default=False, help_text='Every component is due, not only the retries.')),
                ('claim', models.CharField(blank=True, default='', max_length=32)),
                ('claim_until', models.DateTimeField(blank=True, null=True)),
                ('remove_at', models.DateTimeField(blank=True, null=True)),
                ('hold', models.CharField(blank=True, choices=[('MassRemoval', 'Mass Removal'), ('SettingChanged', 'Setting Changed'), ('StillServed', 'Still Served')], default='', max_length=16)),
                ('hold_message', models.TextField(blank=True, default='')),
                ('released', models.BooleanField(default=False)),
                ('removed_by', models.CharField(blank=True, default='', help_text='The strategy used.', max_length=16)),
            ],
            options={
                'indexes': [models.Index(fields=['name', 'first_seen', 'phase', 'health'], name='namespace_by_name'), models.Index(fields=['phase', 'health'], name='namespace_by_phase'), models.Index(fields=['phase_since'], name='namespace_by_change'), models.Index(condition=models.Q(('due_at__isnull', False)), fields=['priority', 'due_at'], name='namespace_due'), models.Index(condition=models.Q(('claim_until__isnull', False)), fields=['claim_until'], name='namespace_claimed'), models.Index(condition=models.Q(('remove_at__isnull', False)), fields=['remove_at'], name='namespace_leaving'), models.Index(condition=models.Q(('paused', True)), fields=['paused_until'], name='namespace_paused')],
            },
        ),
        migrations.CreateModel(
            name='Notice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('namespace', models.CharField(db_index=True, max_length=63)),
                ('reason', models.CharField(max_length=100)),
                ('message', models.TextField()),
                ('fix', models.TextField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('reason', 'namespace'), name='one_notice')],
            },
        ),
        migrations.CreateModel(
            name='Route',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('namespace', models.CharField(max_length=63)),
                ('trigger', models.CharField(max_length=253)),
                ('host', models.TextField(blank=True)),
                ('path', models.TextField(blank=True)),
                ('prefix', models.BooleanField()),
                ('methods', models.JSONField()),
                ('functions', models.JSONField()),
                ('created', models.BigIntegerField()),
                ('rank', models.BigIntegerField(help_text='Precedence, before age and name.')),
                ('bucket', models.CharField(help_text='Where lookups by path find it.', max_length=32)),
                ('live', models.BooleanField(help_text='It is in the table that requests are matched against.')),
                ('problem', models.CharField(blank=True, max_length=32)),
                ('detail', models.TextField(blank=True)),
                ('winner_namespace', models.CharField(blank=True, max_length=63)),
                ('winner_trigger', models.CharField(blank=True, max_length=253)),
                ('partial', models.BooleanField(help_text='The winner takes only some of its requests.')),
            ],
            options={
                'indexes': [models.Index(fields=['bucket', 'live'], name='route_by_path'), models.Index(condition=models.Q(('problem', ''), _negated=True), fields=['problem'], name='route_problem'), models.Index(condition=models.Q(('live', True)), fields=['rank', 'created', 'namespace', 'trigger'], name='route_order')],
                'constraints': [models.UniqueConstraint(fields=('namespace', 'trigger'), name='one_route')],
            },
        ),
        migrations.CreateModel(
            name='Finding',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('component', models.CharField(max_length=100)),
                ('severity', models.CharField(max_length=8)),
                ('reason', models.CharField(max_length=100)),
                ('object', models.TextField()),
                ('message', models.TextField()),
                ('fix', models.TextField(blank=True)),
                ('other', models.CharField(blank=True, help_text='Another tenant that the message names.', max_length=63)),
                ('redacted', models.TextField(blank=True, help_text='The message for those who may not see that tenant.')),
                ('first', models.BooleanField(help_text='One row per component and cause, so causes count cheaply.')),
                ('namespace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='findings', to='controller.namespace')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('first', True)), fields=['reason', 'severity', 'namespace'], name='finding_cause')],
            },
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(db_index=True)),
                ('hour', models.IntegerField(help_text="Hours since 1970, for the overview's chart.")),
                ('actor', models.TextField()),
                ('reason', models.CharField(max_length=100)),
                ('message', models.TextField()),
                ('phase', models.CharField(blank=True, choices=[('pending', 'Pending'), ('active', 'Active'), ('failed', 'Failed'), ('leaving', 'Leaving'), ('removing', 'Removing'), ('terminating', 'Terminating'), ('removed', 'Removed')], help_text='The phase it entered.', max_length=12)),
                ('namespace', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='events', to='controller.namespace')),
            ],
            options={
                'verbose_name': 'history entry',
                'verbose_name_plural': 'history',
                'indexes': [models.Index(fields=['reason', 'hour'], name='event_by_reason')],
            },
        ),
        migrations.CreateModel(
            name='ComponentStatus',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('component', models.CharField(max_length=100)),
                ('state', models.CharField(choices=[('pending', 'Pending'), ('ready', 'Ready'), ('failed', 'Failed'), ('removed', 'Removed')], default='pending', max_length=8)),
                ('reason', models.TextField(blank=True, default='')),
                ('message', models.TextField(blank=True, default='')),
                ('attempts', models.IntegerField(default=0, help_text='Failures in a row.')),
                ('due_at', models.DateTimeField(blank=True, help_text='The next retry or recheck.', null=True)),
                ('severity', models.CharField(blank=True, default='', help_text='Of its worst finding.', max_length=8)),
                ('details', models.JSONField(blank=True, null=True)),
                ('findings_digest', models.CharField(blank=True, default='', max_length=32)),
                ('proof', models.CharField(blank=True, default='', help_text='What access was proved for.', max_length=32)),
                ('claim', models.CharField(blank=True, default='', max_length=32)),
                ('behind', models.BigIntegerField(blank=True, help_text='The generation it last answered.', null=True)),
                ('namespace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='statuses', to='controller.namespace')),
            ],
            options={
                'verbose_name_plural': 'component statuses',
                'constraints': [models.UniqueConstraint(fields=('namespace', 'component'), name='one_status')],
            },
        ),
    ]
