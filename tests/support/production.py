"""`nsdash web` and several `nsdash worker`s, on real PostgreSQL and Valkey."""

import psycopg

from controller.sandbox.processes import free_port
from tests.support.product import Nsdash
from tests.support.waiting import until


class Production(Nsdash):
    def __init__(self, folder, kubeconfig, services, workers=2, **settings):
        super().__init__(folder, kubeconfig, **services.new_database() | settings)
        self.services = services
        self.workers = {f"worker-{number}": free_port() for number in range(workers)}
        self._log_offsets = {}  # A worker's starts share one log.

    def launch(self):
        if not self.token:
            self.prepare_database()
        for name in self.workers:
            self.start_worker(name)
        self.start_web()

    def prepare_database(self):
        """The first plain install on these services is migrated, and the later ones are copies of it."""
        services, url = self.services, self.settings["DATABASE_URL"]
        may_share = self.is_plain and not self.query("SELECT 1 FROM pg_tables WHERE schemaname = 'public'")
        if may_share and services.template_token:
            services.restore_template(url)
            self.token = services.template_token
            return
        migrated = self.run("migrate")
        assert migrated.returncode == 0, migrated.stderr
        created = self.run("token", "create", "tests", "--role", "operator")
        assert created.returncode == 0, created.stderr
        self.token = created.stdout.strip()
        if may_share:
            services.keep_as_template(url, self.token)

    def start_web(self):
        # The web side must need no cluster credentials.
        self.spawn(
            "web",
            "web",
            "--port",
            self.port,
            ready=lambda: self.http.get(f"{self.url}/readyz").ok,
            KUBECONFIG="/nonexistent",
        )

    def start_worker(self, name):
        self._log_offsets[name] = self.processes[name].log.stat().st_size if name in self.processes else 0
        self.spawn(name, "worker", "--health-port", self.workers[name])

    def said_since_start(self, name):
        return self.processes[name].log.read_bytes()[self._log_offsets[name] :].decode()

    def is_alive(self, name):
        return self.http.get(f"http://127.0.0.1:{self.workers[name]}/healthz", timeout=5).ok

    def wait_fresh(self):
        """The stored picture outlives a quick restart, so first wait for a worker of this start to lead."""
        until(self.leader, 60, "a leader")
        super().wait_fresh()

    def query(self, sql):
        with psycopg.connect(self.settings["DATABASE_URL"]) as connection:
            return connection.execute(sql).fetchall()

    def leader(self):
        """The name of the worker that holds the lease and has listed the cluster, if it is one of ours."""
        pids = {str(process.child.pid): name for name, process in self.processes.items() if process.child}
        rows = self.query("SELECT holder FROM controller_lease, controller_cluster WHERE holder != '' AND synced")
        return pids.get(rows[0][0].split("/")[1]) if rows else None

    def follower(self):
        leader = self.leader()
        return next(name for name in self.workers if name != leader)
