"""A real Prometheus that scrapes the router, since Fission's canaries ask one how their requests went."""

import json
from contextlib import contextmanager

from controller.sandbox import programs
from controller.sandbox.processes import Process
from tests.conformance.lab.network import GATEWAY
from tests.support.prometheus import PROMETHEUS


@contextmanager
def running(site):
    """It runs only if Fission's Helm values name it."""
    if "prometheus.serviceEndpoint" not in site.values:
        yield
        return
    pods = {
        "role": "pod",
        "kubeconfig_file": str(site.kubeconfig),
        "selectors": [{"role": "pod", "label": "svc=router"}],
    }
    at_its_port = {
        "source_labels": ["__meta_kubernetes_pod_ip"],
        "target_label": "__address__",
        "replacement": "$1:8080",
    }
    only_once = {"source_labels": ["__meta_kubernetes_pod_container_port_number"], "regex": "8888", "action": "keep"}
    job = {"job_name": "router", "kubernetes_sd_configs": [pods], "relabel_configs": [only_once, at_its_port]}
    settings = site.folder / "prometheus.json"
    settings.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))
    command = [
        programs.fetch(PROMETHEUS) / "bin" / "prometheus",
        f"--config.file={settings}",
        f"--storage.tsdb.path={site.folder / 'prometheus'}",
        f"--web.listen-address={GATEWAY}:9090",
    ]
    process = Process(command, site.folder / "prometheus.log")
    process.start()
    try:
        yield
    finally:
        process.stop()
