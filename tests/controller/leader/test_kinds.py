import pytest
from django.utils import timezone

from controller.components.profiles import NAME
from controller.contract.writes import Address
from controller.leader import kinds
from controller.models import Namespace, OwnedObject, WrittenKind


@pytest.mark.django_db
def test_a_kind_stays_watched_while_only_kept_objects_have_it():
    for kind in ("ConfigMap", "LimitRange"):
        WrittenKind.objects.create(component=NAME, api_version="v1", kind=kind)
    now = timezone.now()
    Namespace.objects.create(uid="u", name="offboarded", phase="removed", first_seen=now, phase_since=now)
    OwnedObject.at("u", NAME, Address.at("v1", "LimitRange", "offboarded", "rails"), keep=True).save()
    kinds.forget_unwritten([NAME])
    assert [each.kind.api_kind for each in kinds.written()] == ["LimitRange"]
