"""Gives nsdash's objects records of their own, and keeps a tenant's holds in one column.

A process of an earlier release fails on the columns that are dropped here. That is intended: it would delete at once
what this release holds.
"""

import json

import django.db.models.deletion
from django.db import migrations, models

ALSO = " It is also StillServed, so a release would break running functions: "
WANTED = ("pending", "active", "failed")
DECLARED = ("ServiceAccount", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
KEPT_WHOLE = (
    "ResourceQuota", "LimitRange", "ServiceAccount", "NetworkPolicy", "PodDisruptionBudget", "Role", "RoleBinding",
)


def record_objects_and_holds(apps, schema_editor):
    """From the inventories, which have only what nsdash wanted. An object that merely has its labels gets no record."""
    Namespace, OwnedObject, ClusterObject, ComponentStatus = (
        apps.get_model("controller", name) for name in ("Namespace", "OwnedObject", "ClusterObject", "ComponentStatus")
    )
    profiles = ClusterObject.objects.filter(namespace="", kind="TenantProfile")
    profiles = {row.name: json.loads(row.data) for row in profiles}
    keeps = {name: profile["keeps"] for name, profile in profiles.items()}
    for record in Namespace.objects.filter(phase="removed", gone=False):
        OwnedObject.objects.bulk_create(_kept_after_removal(OwnedObject, ClusterObject, record, profiles))
    for uid in list(Namespace.objects.exclude(phase="removed").values_list("uid", flat=True)):
        record = Namespace.objects.get(uid=uid)
        inventories = ComponentStatus.objects.filter(namespace=uid, inventory__isnull=False)
        rows = [
            row
            for component, inventory in inventories.values_list("component", "inventory")
            for item in inventory or ()
            if item.get("existed") and (row := _record_of(OwnedObject, ClusterObject, record, component, item, keeps))
        ]
        OwnedObject.objects.bulk_create(rows, ignore_conflicts=True)
        Namespace.objects.filter(uid=uid).update(holds=_holds_of(record, rows) or None)


def _kept_after_removal(OwnedObject, ClusterObject, record, profiles):
    """A removed tenant has no inventory. An object is taken for ours only if its profile has one of that name."""
    for stored in ClusterObject.objects.filter(namespace=record.name):
        seen = json.loads(stored.data)
        profile = profiles.get(seen.get("made_for"), {"templates": [], "keeps": False})
        for template in profile["templates"] if profile["keeps"] or seen.get("outlives") else ():
            version, kind, name = template["api_version"], template["kind"], template["name"]
            if stored.kind in (kind, f"{version}/{kind}") and name.replace("${namespace}", record.name) == stored.name:
                yield OwnedObject(
                    namespace_id=record.uid,
                    component="tenant.profiles",
                    api_version=version,
                    group=version.rpartition("/")[0],
                    kind=kind,
                    object_namespace=record.name,
                    name=stored.name,
                    uid=seen["uid"],
                    profile=seen["made_for"],
                    keep=profile["keeps"],
                )
                break


def _record_of(OwnedObject, ClusterObject, record, component, item, keeps):
    version, kind, title = item["api_version"], item["kind"], f"{item['kind']}/{item['name']}"
    if kind == "ClusterRole" and item["name"].startswith("nsdash-"):
        return None
    watched_as = kind if kind in DECLARED else f"{version}/{kind}"
    stored = ClusterObject.objects.filter(namespace=item["namespace"], kind=watched_as, name=item["name"]).first()
    seen = json.loads(stored.data) if stored else {}
    row = OwnedObject(
        namespace_id=record.uid,
        component=component,
        api_version=version,
        group=version.rpartition("/")[0],
        kind=kind,
        object_namespace=item["namespace"],
        name=item["name"],
        uid=seen["uid"] if seen.get("ours") else "",
    )
    if component != "tenant.profiles":
        return row
    row.profile = seen.get("made_for", "")
    for removal, objects in (("released", record.released_objects), ("held", record.held_objects)):
        for object_uid, (object_title, profile) in (objects or {}).items():
            if object_title == title and row.uid in ("", object_uid):
                row.uid, row.profile, row.removal = object_uid, profile, removal
                row.hold = "ProfileRemoval" if removal == "held" else ""
    row.keep = keeps.get(row.profile, seen.get("outlives", False))
    return row if row.profile else None  # The leader records it anew, if a profile wants it.


def _holds_of(record, rows):
    if record.phase in WANTED:
        held = [row for row in rows if row.removal == "held"]
        profiles = ", ".join(sorted({row.profile for row in held}))
        titles = ", ".join(sorted(f"{row.kind}/{row.name}" for row in held))
        message = f"Many tenants would lose objects of the profile {profiles} at once. Here: {titles}."
        return {"ProfileRemoval": message} if held else {}
    if not record.hold:
        return {}
    first, _, served = record.hold_message.partition(ALSO)
    return {record.hold: first} | ({"StillServed": served} if served else {})


def drop_the_content_of_profiles(apps, schema_editor):
    """It may be a ConfigMap's, or a variable's value. The leader stores each profile again when it starts."""
    for row in apps.get_model("controller", "ClusterObject").objects.filter(namespace="", kind="TenantProfile"):
        profile = json.loads(row.data)
        for template in profile["templates"]:
            body = template.get("body")
            if body and (template["kind"] not in KEPT_WHOLE or body["metadata"].get("annotations")):
                template.update(body={"metadata": {}}, is_stub=True)
        row.data = json.dumps(profile, separators=(",", ":"), sort_keys=True, ensure_ascii=False)
        row.save()


class Migration(migrations.Migration):

    dependencies = [
        ('controller', '0009_remove_credentials'),
    ]

    operations = [
        migrations.CreateModel(
            name='OwnedObject',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('component', models.CharField(max_length=100)),
                ('api_version', models.TextField()),
                ('group', models.TextField(blank=True)),
                ('kind', models.TextField()),
                ('object_namespace', models.TextField(blank=True)),
                ('name', models.TextField()),
                ('uid', models.CharField(blank=True, help_text='Empty until nsdash has seen the object.', max_length=64)),
                ('removal', models.CharField(blank=True, help_text='A `Removal`.', max_length=12)),
                ('remove_at', models.DateTimeField(help_text='The end of its grace period, while that is running.', null=True)),
                ('hold', models.CharField(blank=True, help_text='Why its removal is held.', max_length=32)),
                ('profile', models.CharField(blank=True, max_length=253)),
                ('keep', models.BooleanField(default=False, help_text='Offboarding leaves it.')),
                ('template', models.CharField(blank=True, help_text='The key of the template that it follows.', max_length=32)),
                ('held_template', models.CharField(blank=True, help_text='The one that it follows after a release.', max_length=32)),
                ('held_access', models.TextField(blank=True, help_text='What that one would grant, in words.')),
            ],
        ),
        migrations.CreateModel(
            name='ProfileTemplate',
            fields=[
                ('key', models.CharField(max_length=32, primary_key=True, serialize=False)),
                ('data', models.TextField(help_text='The JSON of a `Template`.')),
            ],
        ),
        migrations.AddField(
            model_name='namespace',
            name='removal_allowed_at',
            field=models.DateTimeField(blank=True, help_text='When the gate last let one through.', null=True),
        ),
        migrations.AlterField(
            model_name='namespace',
            name='holds',
            field=models.JSONField(blank=True, help_text='The message of each, by its reason. Null if none.', null=True),
        ),
        migrations.AddIndex(
            model_name='namespace',
            index=models.Index(condition=models.Q(('holds__isnull', False)), fields=['name'], name='namespace_held'),
        ),
        migrations.AddIndex(
            model_name='namespace',
            index=models.Index(condition=models.Q(('removal_allowed_at__isnull', False)), fields=['removal_allowed_at'], name='namespace_removal_allowed'),
        ),
        migrations.AddField(
            model_name='ownedobject',
            name='namespace',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='owned_objects', to='controller.namespace'),
        ),
        migrations.AddIndex(
            model_name='ownedobject',
            index=models.Index(fields=['removal'], name='owned_by_removal'),
        ),
        migrations.AddConstraint(
            model_name='ownedobject',
            constraint=models.UniqueConstraint(fields=('namespace', 'component', 'group', 'kind', 'object_namespace', 'name'), name='one_owned_object'),
        ),
        migrations.RunPython(record_objects_and_holds),
        migrations.RunPython(drop_the_content_of_profiles),
        migrations.RemoveIndex(
            model_name='namespace',
            name='namespace_holding',
        ),
        migrations.RemoveField(
            model_name='namespace',
            name='held_objects',
        ),
        migrations.RemoveField(
            model_name='namespace',
            name='hold',
        ),
        migrations.RemoveField(
            model_name='namespace',
            name='hold_message',
        ),
        migrations.RemoveField(
            model_name='namespace',
            name='released_objects',
        ),
    ]
