"""Options that several commands share."""

import os
import re
from dataclasses import replace
from typing import Annotated, Any

import typer

from controller.basics.errors import StartupError
from controller.config import Config, environment
from nsdash.cli.connection import USAGE, CommandError, request

Host = Annotated[str, typer.Option(help="The address to listen on, or `all` for every one of IPv4 and IPv6.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")]
Kubeconfig = Annotated[
    str,
    typer.Option(help="Defaults to KUBECONFIG, the pod's account, or ~/.kube/config.", show_default=False),
]
KubeContext = Annotated[str, typer.Option(help="Defaults to the kubeconfig's current context.", show_default=False)]
Observe = Annotated[bool, typer.Option("--observe", help="Judge everything, and change nothing in the cluster.")]


def seconds(text: str | float) -> float:
    try:
        return environment.duration(str(text))
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def fission_version(text: str) -> str:
    if found := re.fullmatch(r"v?([0-9]{1,4}\.[0-9]{1,4})(\.[0-9]{1,4})?", text.strip()):
        return f"{found[1]}{found[2] or '.0'}"
    raise typer.BadParameter("give a version, such as 1.27")


def cluster_config(kubeconfig: str, context: str) -> Config:
    """The settings, for a command that reads a cluster by itself."""
    try:
        config = Config.read(environment.Environment(os.environ))
    except StartupError as error:
        raise CommandError(str(error), USAGE) from None
    return replace(config, kubeconfig=kubeconfig or config.kubeconfig, context=context or config.context)


def namespace_name(text: str) -> str:
    try:
        return environment.namespace_name(text.removeprefix("namespace/"))  # As `kubectl get -o name` prints it.
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def complete_name(incomplete: str) -> list[str]:
    try:
        return [row["name"] for row in request("GET", "/namespaces", q=incomplete, limit=200)["items"]]
    except CommandError:
        return []


def namespace_option(*flags: str, help: str) -> Any:
    """An option that takes a namespace, with shell completion from the running nsdash."""
    return typer.Option(*flags, parser=namespace_name, autocompletion=complete_name, metavar="NAME", help=help)
