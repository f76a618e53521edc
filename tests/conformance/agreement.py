"""What it means for nsdash to agree with Fission. The lab and the replay share it."""


def disagreements(moment, explanation, records):
    """`explanation` is nsdash's for the moment's request, and `records` are its namespaces by name."""
    answered, route = moment.status == 200, explanation["route"]
    routed = bool(route and route["live"])
    said = f"Fission answered {moment.status or 'nothing'}"
    if answered != (explanation["broken"] is None):
        yield f"{said}, and the first broken link is {explanation['broken']}: {explanation['checks']}"
    if (moment.status == 404) == routed:
        yield f"{said}, and nsdash {'has a' if routed else 'has no'} route for it"
    if answered and routed and moment.body.lower() not in (route["namespace"], "from a container"):
        yield f"{said} from {moment.body}, and nsdash gives the route to {route['namespace']}"

    record = records.get(moment.namespace)
    if record is None or record["phase"] == "removed":
        return
    its_own_answer = answered and route and route["namespace"] == moment.namespace
    has_a_trigger = any(t["metadata"]["namespace"] == moment.namespace for t in moment.objects.get("HTTPTrigger", ()))
    if has_a_trigger and not its_own_answer and record["health"] not in ("warning", "error"):
        yield f"{said}, and the tenant's health is {record['health']}"
    if moment.status == 404 and record["served"] == "yes" and route and not route["problem"]:
        yield f"{said} for a sound trigger, and nsdash says that the namespace is served"
    if its_own_answer and record["served"] != "yes" and "all the same" not in str(explanation["checks"]):
        yield f"{said}, and nsdash says that served is {record['served']}, without saying why it answers"
