"""Real helm, against a test cluster."""

import subprocess

from controller.sandbox import programs
from tests.support.needs import ROOT
from tests.support.waiting import until

CHART = ROOT / "docker" / "chart"
PACKAGING = programs.Bundle("packaging-1", ("kubernetes-helm", "docker-compose"))


def helm(cluster, *arguments, check=True):
    command = [
        programs.fetch(PACKAGING) / "bin" / "helm",
        "--kubeconfig",
        cluster.kubeconfig,
        "-n",
        "nsdash",
        *arguments,
    ]
    done = subprocess.run(command, env={"HOME": str(cluster.folder)}, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done


def install_chart_account(cluster, *values):
    """Install the chart, and return a kubeconfig with nothing but its ServiceAccount's rights."""
    helm(
        cluster, "upgrade", "--install", "nsdash", CHART, "--create-namespace", *(f"--set={value}" for value in values)
    )
    until(lambda: cluster.allowed("nsdash:nsdash", "list", "namespaces", ""))
    return cluster.write_kubeconfig("chart", cluster.account_token("nsdash", "nsdash"))
