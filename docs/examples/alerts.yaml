# Prometheus rules. Every web process reports the same figures, so each rule takes the maximum.
groups:
  - name: nsdash
    rules:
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
      - alert: FissionServiceDown
        expr: max by (service) (nsdash_fission_service_down) == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Fission's {{ $labels.service }} is down. Run `nsdash doctor`."}
      - alert: NsdashNamespacesFailed
        expr: max(nsdash_namespaces{phase="failed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} namespaces cannot be provisioned."}
      - alert: NsdashRemovalsHeld
        expr: max(nsdash_held_removals) > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} removals wait for a release."}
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
