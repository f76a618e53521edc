"""storagesvc's signing and its pruner, which here runs each minute instead of each hour."""

import asyncio
import json

import pytest

from controller.leader import storagesvc
from tests.conformance.lab.site import STORAGESVC
from tests.conformance.live.functions import build_outcome, create_environment, create_function, first_answer
from tests.support.waiting import until

VALUES = {"additionalFissionNamespaces": ["listed"], "storagesvc.archivePruner.interval": 1}


def pruner_check(app):
    checks = json.loads(app.run("doctor", "-o", "json").stdout)["items"]
    return next((check for check in checks if check["name"] == "pruner"), None)


def archive_states(app):
    archives = app.get("/archives")["items"]  # One that was only just uploaded has no Package yet.
    return {package.partition("/")[0]: each["state"] for each in archives for package in each["packages"]}


def built_function(site, app, name):
    site.label(name)
    app.wait(name, served="yes")
    create_environment(site, name)
    text = create_function(site, name, "source")
    assert build_outcome(site, name, "source") == "succeeded"
    return text


def test_the_pruner_deletes_a_run_time_tenants_archive_and_nsdash_says_so_first(lab):
    with lab("dynamic", VALUES, ["listed", "added"]) as (site, app):
        warning = pruner_check(app)
        assert warning["status"] == "warning" and "storagesvc.archivePruner.enabled=false" in warning["fix"]

        text = built_function(site, app, "listed")
        built_function(site, app, "added")
        until(lambda: archive_states(app) == {"listed": "referenced", "added": "referenced"})
        with pytest.raises(storagesvc.StorageError, match="401"):
            asyncio.run(storagesvc.stored_ids(STORAGESVC, "not the key"))
        app.wait("added", health="error", reasons=["ArchiveAtRisk"])
        app.wait("listed", health="ok")

        until(lambda: archive_states(app) == {"listed": "referenced", "added": "missing"}, 180, every=1)
        app.wait("added", health="error", reasons=["ArchiveMissing"])
        assert first_answer(site, "/listed/source") == (200, text)
        assert site.call("/added/source", timeout=20)[0] != 200

        site.install(VALUES | {"tenancy.mode": "dynamic", "storagesvc.archivePruner.enabled": False})
        assert pruner_check(app) is None
        site.namespace("after-the-fix", labelled=False)
        built_function(site, app, "after-the-fix")
        until(lambda: archive_states(app).get("after-the-fix") == "referenced")
        app.wait("after-the-fix", health="ok")
        # An archive is safe for a minute, and then has a minute to the next round. The router counts those minutes.
        for _ in range(3):
            site.wait_for_router_resync()
        assert first_answer(site, "/after-the-fix/source")[0] == 200
