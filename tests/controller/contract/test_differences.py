"""The shortcuts of a profile's round give what each tenant would have worked out alone, and in full."""

import random

import pytest
from msgspec.structs import replace

from controller.components.profiles import Profiles
from controller.contract.applier import Applier
from controller.contract.comparing import form_of
from controller.contract.differences import Difference, Fingerprint
from controller.contract.inventory import Inventory, Item
from controller.contract.wanted import Content, Wanted
from controller.contract.workspace import Workspace
from controller.kube.kinds import PROFILE
from tests.support.objects import view
from tests.support.profiles import quota, thing

OF_A_PROFILE = {PROFILE: "p"}


def live(namespace, pods, labels=None, **hard):
    found = quota(pods, labels=OF_A_PROFILE | (labels or {}), **hard) | {"status": {"used": {"pods": namespace}}}
    found["metadata"] |= {"namespace": namespace, "uid": namespace, "resourceVersion": namespace}
    return found


def left_by(content, actual):
    revision, form = Fingerprint.of(actual, form_of(actual, content), content)
    return Item("v1", "ResourceQuota", "", "tenant", wanted=content.hash, form=form, revision=revision)


def test_tenants_whose_objects_are_alike_share_a_difference_that_names_none_of_them():
    old, new = Content(quota("1", labels=OF_A_PROFILE)), Content(quota("2", labels=OF_A_PROFILE))
    first, second = (Difference.of(new, live(name, "1"), left_by(old, live(name, "1"))) for name in "ab")
    assert first is second and first.detail == 'spec.hard.pods was "1"'
    assert first.patch == {"spec": {"hard": {"pods": "2"}}, "metadata": {"labels": OF_A_PROFILE}}


def test_a_shared_difference_is_the_one_that_each_tenant_would_get_alone():
    chance = random.Random(1)
    labels, extras = [{}, {"tier": "small"}, {"tier": "large"}], [{}, {"secrets": "9"}]
    contents = [Content(quota(pods, labels=OF_A_PROFILE | each)) for pods in "12" for each in labels[:2]]

    def any_object(name):
        return live(name, chance.choice("12"), chance.choice(labels), **chance.choice(extras))

    def facts(found, answer):
        return found.is_certain, found.paths, found.sure_paths(), found.detail, found.patch, found.effect_of(answer)

    for number in range(2000):
        name, content = str(number), chance.choice(contents[:2])
        item, actual, answer = left_by(chance.choice(contents), live(name, "1")), any_object(name), any_object(name)
        alone = Difference(content, actual, item.wanted, item.form)
        assert facts(Difference.of(content, actual, item), answer) == facts(alone, answer)


def test_rule_12_nothing_of_a_secret_is_kept_for_another_tenant_or_in_its_fingerprint():
    secret = thing("Secret", "s", labels=OF_A_PROFILE, data={"k": "aHVudGVyMg=="})
    secret["metadata"]["resourceVersion"] = "7"
    content, item = Content(secret), Item("v1", "Secret", "a", "s")
    assert Difference.of(content, secret, item) is not Difference.of(content, secret, item)
    assert Fingerprint.of(secret, form_of(secret, content), content) == ("7", {})


@pytest.mark.parametrize(
    "otherwise",
    [
        {},
        {"revision": "edited"},
        {"wanted": "another"},
        {"api_version": "v2"},
        {"resync": 1},
        {"repairs": 1},
        {"pending": "update"},
        {"foreign": True},
    ],
)
def test_an_object_is_passed_over_only_if_it_is_at_rest_and_as_it_was_left(otherwise):
    wanted = Wanted.of(live("a", "1"))
    item = replace(left_by(wanted.content, wanted.manifest), namespace="a", existed=True)
    inventory = Inventory([replace(item, **otherwise)])
    applier = Applier(Workspace(None, view(), writable=True), Profiles(), inventory, attached=True, resync=0)
    assert applier.has_nothing_to_do(wanted, item.revision) == (not otherwise)
