"""Commands that run until they are stopped."""

from nsdash.cli.options import Host, Kubeconfig, KubeContext, Observe, Port, use_cluster


def _boot() -> None:
    from nsdash.serve import boot

    boot.exit_on_signals()
    boot.setup()


def up(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    kubeconfig: Kubeconfig = "",
    context: KubeContext = "",
    observe: Observe = False,
) -> None:
    """Run the dashboard and the controller in one process, on SQLite."""
    use_cluster(kubeconfig, context, observe)
    _boot()
    from nsdash.serve import embedded

    embedded.run(host, port)


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Try nsdash on a throwaway local cluster with sample tenants."""
    from nsdash.serve import boot
    from nsdash.serve import demo as sample

    boot.exit_on_signals()
    sample.run(host, port)
