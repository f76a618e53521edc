"""What Fission's own metrics and logs say about real requests. Nothing here touches the network or the database.

`counters` turns the text of a pod's /metrics into growth for each function, and `fleet` adds the pods up.
`window` keeps the last five minutes of that, and decides whether the function has a `Symptom`. `series` keeps the
totals for charts.
`controller.traffic` fetches and stores all this, and `judges/traffic.py` words a symptom as a finding.
"""
