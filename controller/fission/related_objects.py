"""The other objects that functions and routes depend on: ConfigMaps, Secrets, and the ways into the router."""

from typing import NamedTuple, Self

from controller.basics.text import storable
from controller.fission.objects import MOST_REFERENCES, GatewayRule
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reader import Reader

ROOT_CA = "kube-root-ca.crt"  # Kubernetes keeps one in every namespace, so it is not worth a row in each.
INTERNAL_PORT = 8889  # The router's, which triggers call.
_INTERNAL_PORT_NAME = "internal"
_ROUTER_LABELS = {"svc": "router", "application": "fission-router"}


class SettingsName(KubeObject):
    """A ConfigMap or a Secret, of which nsdash gets only the metadata."""

    resource_version: str = ""  # It shows that the object was edited, and says nothing of its content.

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        return cls(resource_version=raw.text("metadata.resourceVersion"))


class ConfigMapName(SettingsName):
    kind = Kind("v1", "ConfigMap", "configmaps", names_only=True, alias="ConfigMapName")

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        return None if raw.text("metadata.name") == ROOT_CA else super().read(raw)


class SecretName(SettingsName):
    """RBAC cannot grant the names of Secrets without their content, so this is watched only on request."""

    kind = Kind("v1", "Secret", "secrets", names_only=True, only_with="check_secrets", alias="SecretName")


class Rule(NamedTuple):
    host: str
    path: str


class RouterIngress(KubeObject):
    """The router makes one for a trigger in its own namespace, under the trigger's bare name."""

    kind = Kind("networking.k8s.io/v1", "Ingress", "ingresses", in_fission_namespace=True, alias="RouterIngress")

    tenant: str
    rules: list[Rule]

    @classmethod
    def read(cls, raw: Reader) -> Self:
        rules = [
            Rule(rule.text("host"), each.text("path"))
            for rule in raw.each("spec.rules")
            for each in rule.each("http.paths")
        ]
        return cls(tenant=raw.label("triggerNamespace"), rules=rules)


class RouterHTTPRoute(KubeObject):
    """Like an Ingress, the router makes it in its own namespace, under the trigger's bare name."""

    kind = Kind(
        "gateway.networking.k8s.io/v1",
        "HTTPRoute",
        "httproutes",
        crd=True,
        in_fission_namespace=True,
        alias="RouterHTTPRoute",
    )

    rule: GatewayRule
    is_accepted: bool = False  # By a Gateway.
    refusal: str = ""  # Why one did not accept it.

    @classmethod
    def read(cls, raw: Reader) -> Self:
        hosts = [storable(host) for host in raw.sequence("spec.hostnames")[:MOST_REFERENCES]]
        paths = [match.value("path.value", str) for rule in raw.each("spec.rules") for match in rule.each("matches")]
        conditions = (each for parent in raw.each("status.parents") for each in parent.each("conditions"))
        verdicts = [each for each in conditions if each.text("type") == "Accepted"]
        reasons = [each.text("reason")[:100] for each in verdicts if each.text("status") == "False"]
        return cls(
            rule=GatewayRule(hosts, storable(next(filter(None, paths), "/"))),
            is_accepted=any(each.text("status") == "True" for each in verdicts),
            refusal=reasons[0] if reasons else "",
        )


class RouterPolicy(KubeObject):
    """A NetworkPolicy that limits who may connect to the router. Other policies in its namespace are not kept."""

    kind = Kind(
        "networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", in_fission_namespace=True, alias="RouterPolicy"
    )

    # For each rule that opens the internal port to other namespaces, the labels that such a namespace needs.
    admitted: list[dict[str, str]]

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        selects_it = raw.mapping("spec.podSelector.matchLabels").items() <= _ROUTER_LABELS.items()
        if not selects_it or "Ingress" not in raw.sequence("spec.policyTypes"):
            return None
        admitted = [labels for rule in raw.each("spec.ingress") if _covers_port(rule) for labels in _admitted_by(rule)]
        # A policy with an expression may not select the router at all, so only what it may allow counts.
        return cls(admitted=admitted) if admitted or not raw.each("spec.podSelector.matchExpressions") else None


def _covers_port(rule: Reader) -> bool:
    def covers(port: Reader) -> bool:
        number = port.raw.get("port")
        if not isinstance(number, int):
            return number in (None, _INTERNAL_PORT_NAME)
        return number <= INTERNAL_PORT <= (port.number("endPort") or number)

    return not rule.each("ports") or any(map(covers, rule.each("ports")))


def _admitted_by(rule: Reader) -> list[dict[str, str]]:
    """Addresses and expressions are not worked out, and are taken to admit every namespace."""
    peers = rule.each("from")
    elsewhere = [peer for peer in peers if peer.raw.keys() & {"namespaceSelector", "ipBlock"}]
    return [dict(peer.mapping("namespaceSelector.matchLabels")) for peer in elsewhere] if peers else [{}]
