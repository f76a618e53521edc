"""The bulk reads and writes must agree with the ORM."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from controller.database.rows import load_all, new_row, one_of, save_all, select
from controller.models import ClusterObject, ComponentStatus, Namespace

ODD = 'it\'s %s, "quoted" and ü'


@pytest.fixture
def records(db):
    now = timezone.now()
    Namespace.objects.create(uid="a", name="a", first_seen=now, phase_since=now.replace(microsecond=0))
    Namespace.objects.create(
        uid=ODD, name="b", first_seen=now, phase_since=now, due_at=now, paused=True, holds=[{"message": ODD}]
    )
    return {record.uid: record for record in load_all(Namespace, "name", ["a", "b", "absent"])}


def fields_of(row):
    values = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
    return {name: (value, type(value)) for name, value in values.items()}


def test_a_loaded_row_has_the_values_and_types_that_the_orm_gives(records):
    assert {uid: fields_of(record) for uid, record in records.items()} == {
        record.uid: fields_of(record) for record in Namespace.objects.all()
    }
    ComponentStatus.objects.create(namespace=records[ODD], component="c", inventory=[])
    [status] = load_all(ComponentStatus, "namespace_id", [ODD])
    assert fields_of(status) == fields_of(ComponentStatus.objects.get()) and status.namespace.name == "b"


def test_any_number_of_values_may_be_asked_for(records):
    assert select(Namespace, ["name"], "uid", []) == []
    assert select(Namespace, ["name"], "uid", records, one_of("name", [])) == []
    assert select(Namespace, ["name"], "uid", [*map(str, range(40_000)), ODD]) == [["b"]]


def test_rows_that_are_as_they_were_cause_no_write(records):
    records[ODD].holds = [{"message": ODD}]
    with CaptureQueriesContext(connection) as queries:
        save_all(list(records.values()), key=("uid",))
    assert len(queries) == 0


def test_rows_with_different_changes_and_a_new_one_are_all_stored(records):
    now = timezone.now()
    records["a"].due_at, records["a"].holds = now, [ODD]
    records[ODD].due_at, records[ODD].paused = None, False
    rows = [*records.values(), Namespace(uid="c", name="c", first_seen=now, phase_since=now, generation=7)]
    save_all(rows, key=("uid",))
    stored = {record.uid: record for record in Namespace.objects.all()}
    assert [fields_of(stored[uid]) for uid in records] == [fields_of(record) for record in records.values()]
    assert stored["c"].generation == 7


def test_a_change_that_is_undone_after_its_save_is_saved_again(records):
    for paused in (True, False):
        records["a"].paused = paused
        save_all([records["a"]], key=("uid",))
        assert Namespace.objects.get(uid="a").paused == paused


def test_a_column_may_be_parsed_its_own_way(records):
    assert select(Namespace, ["holds"], "name", ["b"], parsers={"holds": type}) == [[str]]


def test_a_new_row_is_stored_with_an_automatic_key(db):
    save_all([new_row(ClusterObject, namespace="a", kind="Pod", name=name, data=ODD) for name in "xy"])
    assert list(ClusterObject.objects.order_by("pk").values_list("name", "data")) == [("x", ODD), ("y", ODD)]
