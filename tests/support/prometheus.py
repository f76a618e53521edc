"""A real Prometheus on loopback, which scrapes one nsdash twice a second."""

import json
import signal
from contextlib import contextmanager

from controller.sandbox import programs
from controller.sandbox.processes import Process, free_port
from tests.support.product import session

PROMETHEUS = programs.Bundle("prometheus-1", ("prometheus",))


@contextmanager
def scraping(app, folder, rules=None, replicas=1):
    """Yields a function that calls its API. The targets have the labels that a ServiceMonitor would give them."""
    (folder / "rules.json").write_text(json.dumps(rules or {"groups": []}))
    targets = [
        {"targets": [f"127.0.0.1:{app.port}"], "labels": {"service": "nsdash", "pod": f"web-{number}"}}
        for number in range(replicas)
    ]
    scrape = {"job_name": "nsdash", "authorization": {"credentials": app.token}, "static_configs": targets}
    often = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config = {"global": often, "rule_files": ["rules.json"], "scrape_configs": [scrape]}
    (folder / "config").write_text(json.dumps(config))
    address, http = f"127.0.0.1:{free_port()}", session()

    def ask(path, **query):
        answer = http.get(f"http://{address}/api/v1/{path}", params=query).json()
        assert answer["status"] == "success", (query, answer)
        return answer["data"]

    command = [programs.fetch(PROMETHEUS) / "bin/prometheus", "--config.file=config", f"--web.listen-address={address}"]
    process = Process(command, folder / "prometheus.log", cwd=folder, env={})
    try:
        process.start(lambda: http.get(f"http://{address}/-/ready").ok)
        yield ask
    finally:
        process.stop(signal.SIGKILL)
