# Prometheus rules. The chart installs them as a PrometheusRule, and a plain Prometheus takes this file as it is.
# Every web process reports the same figures, so each rule takes the maximum. A tenant's alert has the tenant as its
# `namespace`, and every other has nsdash's own. `max_over_time` keeps a brief recovery from restarting the wait.
groups:
  - name: nsdash
    rules:
      - alert: NsdashTenantBroken
        expr: >-
          label_replace(max by (cluster, tenant, owner, reason, object) (nsdash_tenant_alert or max_over_time(nsdash_tenant_alert[1m])),
          "namespace", "$1", "tenant", "(.+)")
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.tenant }} is broken: {{ $labels.reason }} on {{ $labels.object }}. Run `nsdash status {{ $labels.tenant }}`."
      - alert: NsdashManyTenantsBroken
        expr: >-
          max by (cluster, namespace, reason, since) (nsdash_shared_alert or max_over_time(nsdash_shared_alert[1m]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} tenants broke at once: {{ $labels.reason }}. Run `nsdash status`."
      # A ServiceMonitor has a label `service` of its own, and renames ours.
      - alert: FissionServiceDown
        expr: >-
          max by (cluster, namespace, service) (label_replace(nsdash_fission_service_down, "service", "$1", "exported_service", "(.+)")) == 1
          unless on (cluster) nsdash_silenced{reason=~"|FissionUnavailable"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Fission's {{ $labels.service }} is down. Run `nsdash doctor`."
      # The first part keeps the labels, and fires for one cluster among several.
      - alert: NsdashDown
        expr: >-
          (max by (cluster, namespace) (max_over_time(nsdash_stale[1d])) unless max by (cluster, namespace) (nsdash_stale))
          or absent_over_time(nsdash_stale[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "nsdash cannot be scraped."
      - alert: NsdashStale
        expr: >-
          max by (cluster, namespace) (nsdash_stale) == 1
          unless on (cluster) nsdash_silenced{reason=~"|Stale"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "nsdash has lost the cluster or its workers. Run `nsdash doctor`."
      - alert: NsdashNamespacesFailed
        expr: >-
          max by (cluster, namespace) (nsdash_failed_namespaces_alert) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} namespaces cannot be provisioned."
      - alert: NsdashRemovalsHeld
        expr: >-
          max by (cluster, namespace) (nsdash_held_removals_alert) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} removals wait for someone to run `nsdash release`."
      - alert: NsdashNotificationsFailing
        expr: >-
          max by (cluster, namespace, receiver) (nsdash_receiver_failing) == 1
          unless on (cluster) nsdash_silenced{reason=""}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Receiver {{ $labels.receiver }} takes no notifications. Run `nsdash doctor`."
      - alert: NsdashWorkOverdue
        expr: >-
          max by (cluster, namespace) (nsdash_oldest_due_seconds) > 300
          unless on (cluster) nsdash_silenced{reason=""}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Due work has waited for more than five minutes."
      - alert: NsdashLeftPaused
        expr: >-
          max by (cluster, namespace) (nsdash_paused) == 1
          unless on (cluster, namespace) nsdash_observing == 1
          unless on (cluster) nsdash_silenced{reason=""}
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "nsdash has made no cluster changes for twelve hours."
