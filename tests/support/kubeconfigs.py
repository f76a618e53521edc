"""Writes kubeconfigs and exec plugins."""

import json

import yaml

V1 = "client.authentication.k8s.io/v1"


def write(path, cluster, user=None):
    """One context, which has no user if none is given."""
    context = {"cluster": "c"} | ({} if user is None else {"user": "u"})
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "here",
        "contexts": [{"name": "here", "context": context}],
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [] if user is None else [{"name": "u", "user": user}],
    }
    path.write_text(yaml.safe_dump(config))
    return path


def plugin(path, script, **fields):
    """Write a shell script, and return a user that has it as its exec plugin."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o700)
    return {"exec": {"apiVersion": V1, "interactiveMode": "Never", "command": str(path)} | fields}


def prints(version=V1, **status):
    """The part of a plugin that answers. The shell fills in variables."""
    return f"cat <<END\n{json.dumps({'apiVersion': version, 'kind': 'ExecCredential', 'status': status})}\nEND"
