# Prometheus rules. The chart installs them as a PrometheusRule, and a plain Prometheus takes this file as it is.
# Every web process reports the same figures, so each rule takes the maximum.
groups:
  - name: nsdash
    rules:
      # One alert for each tenant, unless the cause hits more than ten. Then it is one alert for the cause.
      - alert: NsdashTenantBroken
        expr: >-
          max by (tenant, owner, reason) (nsdash_finding{severity="error"}) > 0
          unless on (reason) max by (reason) (nsdash_finding_tenants{severity="error"}) > 10
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.tenant }} is broken: {{ $labels.reason }}. Run `nsdash status {{ $labels.tenant }}`."
      - alert: NsdashManyTenantsBroken
        expr: max by (reason) (nsdash_finding_tenants{severity="error"}) > 10
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $value }} tenants are broken: {{ $labels.reason }}. Run `nsdash status`."}
      # A ServiceMonitor has a label `service` of its own, and renames ours.
      - alert: FissionServiceDown
        expr: max by (service) (label_replace(nsdash_fission_service_down, "service", "$1", "exported_service", "(.+)")) == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Fission's {{ $labels.service }} is down. Run `nsdash doctor`."}
      - alert: NsdashDown
        expr: absent(nsdash_stale)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "nsdash cannot be scraped."}
      - alert: NsdashStale
        expr: max(nsdash_stale) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "nsdash has lost the cluster or its workers. Run `nsdash doctor`."}
      - alert: NsdashNamespacesFailed
        expr: max(nsdash_namespaces{phase="failed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} namespaces cannot be provisioned."}
      - alert: NsdashRemovalsHeld
        expr: max(nsdash_held_removals) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} removals wait for a release."}
      - alert: NsdashNotificationsFailing
        expr: max by (receiver) (nsdash_receiver_failing) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Receiver {{ $labels.receiver }} takes no notifications. Run `nsdash doctor`."}
      - alert: NsdashWorkOverdue
        expr: max(nsdash_oldest_due_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Due work has waited for more than five minutes."}
      - alert: NsdashLeftPaused
        expr: max(nsdash_paused) == 1
        for: 12h
        labels: {severity: warning}
        annotations: {summary: "nsdash has made no cluster changes for twelve hours."}
