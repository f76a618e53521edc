"""The rules for triggers."""

import re
from urllib.parse import urlsplit

from controller.findings import Reason
from controller.fission import schedules
from controller.fission.install import Install
from controller.kube.reader import Reader
from controller.specs.admission import podspecs
from controller.specs.admission.faults import (
    Fault,
    Faults,
    RefusedBy,
    by_the_old_webhook,
    is_before,
    is_from,
    is_subdomain,
    not_a_label,
    not_among,
)

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE")
_RESERVED_PATHS = ("/", "/router-healthz", "/readyz", "/_version", "/auth/login")
_WATCHED = ("pod", "service", "replicationcontroller", "job")
_KEDA_QUEUES = (
    *("kafka", "rabbitmq", "redis", "stan", "nats-jetstream"),
    *("aws-sqs-queue", "aws-kinesis-stream", "gcp-pubsub"),
)
_KAFKA_TOPIC = re.compile(r"[A-Za-z0-9][-A-Za-z0-9._]{0,247}[A-Za-z0-9]")


def http_trigger(raw: Reader, install: Install) -> Faults:
    methods = [("spec.method", method) for method in [raw.text("spec.method")] if method]
    methods += [(f"spec.methods[{index}]", method) for index, method in enumerate(raw.sequence("spec.methods"))]
    for field, method in methods:
        if method not in _METHODS:
            yield Fault(f"{field} is {method}, which Fission refuses", f"Set {field} to one of {', '.join(_METHODS)}")
    if (host := raw.text("spec.host")) and not is_subdomain(host):
        yield Fault(
            f"spec.host is {host}, which Fission refuses",
            "Set spec.host to a host name in lower case, with no scheme, port or wildcard",
        )
    yield from _function_reference(raw)
    yield from _paths(raw) if is_from(install, 25) else ()
    yield from _ingress(raw, install)
    yield from _cors(Reader(raw.mapping("spec.corsConfig")), install) if not is_before(install, 24) else ()
    yield from _gateway(raw) if raw.mapping("spec.routeConfig") and not is_before(install, 26) else ()


def _function_reference(raw: Reader) -> Faults:
    yield from not_among(raw, "spec.functionref.type", ("name", "function-weights"))
    if raw.text("spec.functionref.type") == "name":
        yield from not_a_label("spec.functionref.name", raw.text("spec.functionref.name"))


def _paths(raw: Reader) -> Faults:
    def fault(fact: str, advice: str) -> Fault:
        return Fault(f"{fact}, which Fission refuses from 1.25", advice, Reason.INVALID_ROUTE_TEMPLATE)

    paths = {field: path for field in ("spec.relativeurl", "spec.prefix") if (path := raw.text(field))}
    if not paths:
        yield fault("spec.relativeurl and spec.prefix are both empty", "Set one of them")
    for field, path in paths.items():
        if not path.startswith("/"):
            yield fault(f"{field} is {path}, with no leading slash", f"Begin {field} with a slash")
        elif path in _RESERVED_PATHS or path.startswith("/fission-function/"):
            yield fault(f"{field} is {path}, a path of the router's own", f"Set {field} to another path")
        elif ".." in path.split("/"):
            yield fault(f"{field} is {path}, with a .. segment", f"Remove the .. segment from {field}")


def _ingress(raw: Reader, install: Install) -> Faults:
    if (host := raw.text("spec.ingressconfig.host")) not in ("", "*") and not is_subdomain(host):
        is_a_wildcard = is_subdomain(host.removeprefix("*."))
        yield Fault(
            f"spec.ingressconfig.host is {host}, which Fission refuses",
            "Set spec.ingressconfig.host to * or to a host name in lower case",
            Reason.ROUTE_NOT_ADMITTED,
            by_the_old_webhook(install) if is_a_wildcard else RefusedBy.API_SERVER,
        )
    yield from _relative_path(raw, "spec.ingressconfig.path")


def _relative_path(raw: Reader, field: str) -> Faults:
    if (path := raw.text(field)) and not path.startswith("/"):
        message = f"{field} is {path}, with no leading slash, which Fission refuses"
        yield Fault(message, f"Begin {field} with a slash", Reason.ROUTE_NOT_ADMITTED)


def _gateway(raw: Reader) -> Faults:
    yield from not_among(raw, "spec.routeConfig.provider", ("ingress", "gateway"))
    yield from _relative_path(raw, "spec.routeConfig.path")
    if raw.text("spec.routeConfig.provider") != "gateway":
        return
    if not raw.each("spec.routeConfig.gateway.parentRefs"):
        yield Fault(
            "spec.routeConfig names no Gateway, which Fission refuses", "Set spec.routeConfig.gateway.parentRefs"
        )
    if raw.text("spec.routeConfig.tls"):
        yield Fault("Fission refuses spec.routeConfig.tls for a Gateway", "Set TLS on the Gateway itself")


def _cors(cors: Reader, install: Install) -> Faults:
    for index, origin in enumerate(map(str, cors.sequence("allowOrigins"))):
        field = f"spec.corsConfig.allowOrigins[{index}]"
        if origin == "*" and cors.value("allowCredentials", bool):
            yield Fault(
                f"{field} is *, which Fission refuses together with allowCredentials",
                "List the origins by name, or turn spec.corsConfig.allowCredentials off",
                Reason.ROUTE_NOT_ADMITTED,
            )
        elif origin != "*" and not _is_origin(origin):
            yield Fault(
                f"{field} is {origin}, which Fission refuses as a CORS origin",
                f"Set {field} to a scheme and a host with no path, such as https://example.com",
                Reason.ROUTE_NOT_ADMITTED,
                by_the_old_webhook(install),
            )
    if (age := cors.text("maxAge")) and (age.startswith("-") or not schedules.is_duration(age)):
        yield Fault(
            f"spec.corsConfig.maxAge is {age}, which Fission refuses",
            "Set spec.corsConfig.maxAge to a duration with a unit, such as 10m",
            Reason.ROUTE_NOT_ADMITTED,
            by_the_old_webhook(install),
        )


def _is_origin(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return bool(parts.scheme and parts.hostname) and not (parts.path or parts.query or parts.fragment or "@" in text)


def time_trigger(raw: Reader, install: Install) -> Faults:
    if fault := schedules.fault_in(raw.text("spec.cron")):
        yield Fault(
            f"spec.cron is `{raw.text('spec.cron')[:100]}`, which Fission refuses: {fault}",
            "Set spec.cron to a schedule such as `0 3 * * *` or `@every 10m`",
            Reason.INVALID_CRON,
            by_the_old_webhook(install),
        )
    yield from _function_reference(raw)


def watch_trigger(raw: Reader, install: Install) -> Faults:
    namespace, watched = raw.text("metadata.namespace"), raw.text("spec.namespace")
    yield from not_a_label("spec.namespace", watched)
    if is_from(install, 24) and watched not in ("", namespace):
        yield Fault(
            "spec.namespace names another namespace, which Fission refuses from 1.24",
            f"Set spec.namespace to {namespace}",
            Reason.INVALID_REFERENCE,
        )
    if raw.text("spec.type").lower() not in _WATCHED:
        yield from not_among(raw, "spec.type", _WATCHED)
    if raw.mapping("spec.labelselector") and not install.is_past_1_27:
        yield Fault("Fission's webhook refuses any spec.labelselector, even a valid one", "Take spec.labelselector out")
    yield from _function_reference(raw)


def queue_trigger(raw: Reader, install: Install) -> Faults:
    if raw.mapping("spec.functionref") or is_before(install, 25):
        yield from _function_reference(raw)
    yield from podspecs.of_a_connector(raw, install)
    if not install.version or install.is_past_1_27:  # Later versions have more types of queue.
        return
    if raw.text("spec.mqtkind") == "keda":
        yield from not_among(raw, "spec.messageQueueType", _KEDA_QUEUES)
    elif raw.text("spec.messageQueueType") != "kafka":
        message = "Fission refuses any spec.messageQueueType but kafka, unless spec.mqtkind is keda"
        yield Fault(message, "Set spec.mqtkind to keda")
    else:
        for field in ("spec.topic", *(["spec.respTopic"] if raw.text("spec.respTopic") else [])):
            if not _KAFKA_TOPIC.fullmatch(raw.text(field)):
                yield Fault(f"{field} is no topic of Kafka, which Fission refuses", f"Correct {field}")
