"""The demo's sample tenants."""

from controller.sandbox.cluster import Sandbox

UNLABELLED = "sample-unlabelled"


def install(sandbox: Sandbox) -> None:
    for name, labels in (("sample-shop", {"fission.io/managed": "true"}), (UNLABELLED, {})):
        sandbox.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
