"""Objects that are one edit away from a sound one, each with the releases whose API server refuses it.

The lab proves these on real Fission, and `make test` holds nsdash's own rules against them.
"""

from copy import deepcopy

from controller.sandbox import fission

OLD, NEW = "1.22.0", "1.27.0"
BOTH, NEITHER = (OLD, NEW), ()
GONE = object()
_REF = {"type": "name", "name": "f"}
_STRATEGY = "spec.InvokeStrategy.ExecutionStrategy"


def sound(kind):
    def other(**spec):
        return fission.manifest("fission.io/v1", kind, "x", "a") | {"spec": spec}

    return deepcopy(
        {
            "Environment": fission.environment("a", "x"),
            "Package": other(
                environment={"name": "e", "namespace": "a"}, deployment={"type": "literal", "literal": "eA=="}
            ),
            "Function": fission.function("a", "x", "e", "p", "newdeploy"),
            "HTTPTrigger": fission.trigger("a", "x", "/x", "f"),
            "TimeTrigger": other(cron="@daily", functionref=_REF),
            "KubernetesWatchTrigger": other(namespace="a", type="pod", functionref=_REF),
            "MessageQueueTrigger": other(topic="t1", messageQueueType="redis", mqtkind="keda", functionref=_REF),
        }[kind]
    )


def edited(kind, path, value):
    manifest = holder = sound(kind)
    *parents, last = path.split(".")
    for name in parents:
        holder = holder.setdefault(name, {})
    holder[last] = value
    if value is GONE:
        del holder[last]
    return manifest


def _pod(**fields):
    return {"containers": [{"name": "x"}]} | fields


def _secured(**context):
    return {"containers": [{"name": "x", "securityContext": context}]}


_CASES = {
    "Environment": [
        ("metadata.name", "x", NEITHER),
        ("metadata.name", "with.dot", [OLD]),
        ("metadata.name", "Capital", BOTH),
        ("metadata.Namespace", "a", BOTH),
        ("metadata.labels", {"version": "1.2", "empty": ""}, NEITHER),
        ("metadata.labels", {"version": 1.2}, BOTH),
        ("metadata.labels", {"helm.sh/chart": "a-1.0+b"}, BOTH),
        ("metadata.annotations", {"prometheus.io/scrape": True}, BOTH),
        ("poolsize", 3, BOTH),
        ("spec.poolSize", 3, BOTH),
        ("spec.poolsize", "3", BOTH),
        ("spec.poolsize", -1, BOTH),
        ("spec.version", GONE, BOTH),
        ("spec.version", 4, BOTH),
        ("spec.terminationGracePeriod", -1, BOTH),
        ("spec.allowedFunctionsPerContainer", "many", BOTH),
        ("spec.runtime.image", GONE, BOTH),
        ("spec.runtime.image", "", NEITHER),
        ("spec.resources", {"limits": {"memory": "128MB"}}, BOTH),
        ("spec.resources", {"limits": {"cpu": 0.5}}, BOTH),
        ("spec.resources", {"limits": {"cpu": 1, "memory": "1e9"}}, NEITHER),
        ("spec.runtime.podspec", {"nodeSelector": {"a": "b"}}, BOTH),
        ("spec.runtime.podspec", {"containers": []}, NEITHER),
        ("spec.runtime.podspec", _pod(serviceAccountName="falco"), [NEW]),
        ("spec.runtime.podspec", _pod(hostNetwork=True), [NEW]),
        ("spec.runtime.podspec", _pod(hostNetwork=False), NEITHER),
        ("spec.runtime.podspec", _pod(volumes=[{"name": "v", "hostPath": {"path": "/"}}]), [NEW]),
        ("spec.runtime.podspec", _pod(volumes=[{"name": "v", "emptyDir": {}}]), NEITHER),
        ("spec.runtime.podspec", _secured(privileged=True), [NEW]),
        ("spec.runtime.podspec", _secured(capabilities={"add": ["NET_RAW"]}), [NEW]),
        ("spec.runtime.podspec", _secured(capabilities={"add": ["NET_BIND_SERVICE"]}), NEITHER),
        ("spec.runtime", {"image": "i", "podspec": {"containers": [{"name": "y", "image": "i"}]}}, BOTH),
        (
            "spec.runtime",
            {"image": "i", "podspec": {"containers": [{"name": "y", "image": "i", "command": ["c"]}]}},
            (),
        ),
        ("spec.runtime.container", {"resources": {}}, BOTH),
        ("spec.runtime.container", {"name": "", "securityContext": {"allowPrivilegeEscalation": True}}, [NEW]),
        ("spec.builder", {"image": "b", "command": "build", "podspec": _pod(hostPID=True)}, [NEW]),
    ],
    "Package": [
        ("metadata.name", "x", NEITHER),
        ("spec.environment", GONE, [OLD]),
        ("spec.environment.namespace", GONE, NEITHER),
        ("spec.environment.namespace", "b", [NEW]),
        ("spec.environment.name", "with.dot", BOTH),
        ("spec.deployment.type", "zip", BOTH),
        ("spec.deployment.literal", "print('not base64')", BOTH),
        ("spec.deployment.literal", "AAAA" * 90_000, BOTH),
        ("spec.deployment.checksum", {}, NEITHER),
        ("spec.deployment.checksum", {"sum": "abc"}, BOTH),
        ("spec.deployment.checksum", {"type": "md5", "sum": "abc"}, BOTH),
        ("spec.deployment", {"type": "oci", "oci": {"image": "r/i"}}, [OLD]),
        ("spec.deployment", {"type": "oci", "oci": {"image": "r/i", "digest": "abc"}}, BOTH),
        ("spec.deployment", {"url": "http://a/b", "oci": {"image": "r/i"}}, BOTH),
    ],
    "Function": [
        ("metadata.name", "x", NEITHER),
        ("metadata.name", "x" * 64, [OLD]),
        ("spec.InvokeStrategy", GONE, BOTH),
        ("spec.InvokeStrategy", {}, NEITHER),
        ("spec.InvokeStrategy.StrategyType", GONE, [OLD]),
        ("spec.InvokeStrategy.StrategyType", "other", BOTH),
        (f"{_STRATEGY}.ExecutorType", GONE, BOTH),
        (f"{_STRATEGY}.ExecutorType", "", [OLD]),
        (f"{_STRATEGY}.ExecutorType", "NewDeploy", BOTH),
        (f"{_STRATEGY}.ExecutorType", "container", BOTH),
        (f"{_STRATEGY}.MaxScale", 0, BOTH),
        (f"{_STRATEGY}.MinScale", 99, BOTH),
        (f"{_STRATEGY}.TargetCPUPercent", 101, BOTH),
        (f"{_STRATEGY}.maxScale", 3, BOTH),
        ("spec.package", GONE, BOTH),
        ("spec.environment.namespace", "b", [NEW]),
        ("spec.package.packageref.namespace", "b", [NEW]),
        ("spec.environment", {"name": "", "namespace": ""}, [NEW]),
        ("spec.functionTimeout", "60", BOTH),
        ("spec.idleTimeout", 60, BOTH),
        ("spec.secrets", None, NEITHER),
        ("spec.secrets", [{"name": "s", "namespace": "b"}], BOTH),
        ("spec.configmaps", [{"name": "app.config", "namespace": "a"}], BOTH),
        ("spec.podspec", _pod(serviceAccountName="falco"), [NEW]),
        ("spec.podspec", _pod(initContainers=[{"name": "i", "securityContext": {"privileged": True}}]), [NEW]),
        ("spec.streaming", {"protocol": "sse"}, [OLD]),
        ("spec.streaming", {"protocol": "grpc"}, BOTH),
        ("spec.tool", {"description": "d", "toolName": "a b"}, BOTH),
    ],
    "HTTPTrigger": [
        ("metadata.name", "x", NEITHER),
        ("spec.relativeurl", GONE, [NEW]),
        ("spec.relativeUrl", "/y", BOTH),
        *(("spec.relativeurl", path, [NEW]) for path in ("", "/", "x", "/readyz", "/a/../b", "/fission-function/f")),
        ("spec.prefix", "/", [NEW]),
        ("spec.methods", ["get"], BOTH),
        ("spec.methods", "GET", BOTH),
        ("spec.host", "Shop.example", BOTH),
        ("spec.functionref", GONE, BOTH),
        ("spec.functionref.type", "Name", BOTH),
        ("spec.functionref.name", "", BOTH),
        ("spec.functionref", {"type": "function-weights", "functionweights": {"f": 100}}, BOTH),
        ("spec.functionref", {"type": "function-weights", "name": "", "functionweights": {"f": 100}}, NEITHER),
        ("spec.functionref", {"type": "function-weights", "name": "", "functionweights": {"f": "100"}}, BOTH),
        ("spec.ingressconfig", {"annotations": {"ssl-redirect": True}}, BOTH),
        ("spec.ingressconfig", {"host": "*", "path": "x"}, BOTH),
        ("spec.ingressconfig", {"host": "*.example.com", "path": "/x"}, [OLD]),
        ("spec.corsConfig", {"allowOrigins": ["https://a.example/path"]}, [OLD]),
        ("spec.corsConfig", {"allowOrigins": ["*"], "allowCredentials": True}, BOTH),
        ("spec.routeConfig", {"provider": "ingress"}, [OLD]),
        ("spec.routeConfig", {"provider": "gateway"}, BOTH),
    ],
    "TimeTrigger": [
        ("metadata.name", "x", NEITHER),
        ("status", {}, [OLD]),
        ("spec.cron", "every night", [OLD]),
        ("spec.schedule", "@daily", BOTH),
        ("spec.functionref.name", "F", BOTH),
    ],
    "KubernetesWatchTrigger": [
        ("spec.type", "Service", NEITHER),
        ("spec.type", "deployment", BOTH),
        ("spec.namespace", "", BOTH),
        ("spec.namespace", "b", [NEW]),
        ("spec.labelselector", {}, NEITHER),
        ("spec.labelselector", {"app": "shop"}, BOTH),
    ],
    "MessageQueueTrigger": [
        ("spec.metadata", {"address": "redis:6379"}, NEITHER),
        ("spec.metadata", {"lagThreshold": 10}, BOTH),
        ("spec.topic", GONE, BOTH),
        ("spec.messageQueueType", "nats", BOTH),
        ("spec.mqtkind", "fission", BOTH),
        ("spec.functionref", GONE, [OLD]),
        ("spec.podspec", _pod(nodeSelector={"a": "b"}), NEITHER),
        ("spec.podspec", {"containers": [{"name": "x", "env": [{"name": "A", "value": "b"}]}]}, [NEW]),
        ("spec", {"topic": "t1", "messageQueueType": "kafka", "mqtkind": "fission", "functionref": _REF}, NEITHER),
        ("spec", {"topic": "t 1", "messageQueueType": "kafka", "mqtkind": "fission", "functionref": _REF}, BOTH),
    ],
}
# By a name for people: the manifest, and the releases that refuse it.
CASES = {
    f"{kind} {path}={'gone' if value is GONE else str(value)[:120]}": (edited(kind, path, value), refusing)
    for kind, cases in _CASES.items()
    for path, value, refusing in cases
}
