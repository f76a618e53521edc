import pytest

from controller.components.profiles import NAME
from controller.kube.objects import Owned
from controller.leader import kinds
from controller.models import ClusterObject, WrittenKind


@pytest.mark.django_db
def test_a_kind_stays_watched_while_only_kept_objects_have_it():
    for kind in ("ConfigMap", "LimitRange"):
        WrittenKind.objects.create(component=NAME, api_version="v1", kind=kind)
    ClusterObject.objects.create(namespace="offboarded", kind=Owned.alias("v1", "LimitRange"), name="rails", data="{}")
    kinds.forget_unwritten([NAME])
    assert [each.kind.api_kind for each in kinds.written()] == ["LimitRange"]
