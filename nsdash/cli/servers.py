"""Commands that run until they are stopped."""

from typing import Annotated

import typer

from controller.config import Config
from nsdash.cli.options import Host, Kubeconfig, KubeContext, Observe, Port


def _boot(kubeconfig: str = "", context: str = "", observe: bool = False) -> Config:
    from nsdash.startup import process

    process.exit_on_signals()
    return process.configure(kubeconfig, context, observe)


def up(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    kubeconfig: Kubeconfig = "",
    context: KubeContext = "",
    observe: Observe = False,
) -> None:
    """Run the dashboard and the controller in one process, on SQLite."""
    config = _boot(kubeconfig, context, observe)
    from nsdash.serve import embedded

    embedded.run(config, host, port)


def web(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the dashboard and the API, in production. It needs no cluster credentials."""
    _boot()
    from nsdash.serve import web as server

    server.run(host, port)


def worker(
    kubeconfig: Kubeconfig = "",
    context: KubeContext = "",
    observe: Observe = False,
    health_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Answer liveness probes on this port.")
    ] = None,
    host: Host = "127.0.0.1",
) -> None:
    """Run a worker, in production. All dispatch, and one of them also watches and reconciles."""
    config = _boot(kubeconfig, context, observe)
    from nsdash.serve import worker as server

    server.run(config, host, health_port)


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Try nsdash on a throwaway local cluster with sample tenants."""
    from nsdash.serve import demo as sample
    from nsdash.startup import process

    process.exit_on_signals()
    sample.run(host, port)
