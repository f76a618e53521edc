"""The other objects that functions and routes depend on: ConfigMaps, Secrets, Ingresses, versions and aliases."""

from typing import NamedTuple, Self

from controller.fission.objects import FISSION, FissionObject
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reader import Reader

ROOT_CA = "kube-root-ca.crt"  # Kubernetes keeps one in every namespace, so it is not worth a row in each.


class ConfigMapName(KubeObject):
    kind = Kind("v1", "ConfigMap", "configmaps", names_only=True, alias="ConfigMapName")

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        return None if raw.text("metadata.name") == ROOT_CA else cls()


class SecretName(KubeObject):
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


# No release of Fission has these two yet. They are as on its main branch after 1.27.


class FunctionVersion(FissionObject):
    kind = Kind(FISSION, "FunctionVersion", "functionversions", crd=True)

    function: str

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(function=raw.text("spec.functionName"))


class FunctionAlias(FissionObject):
    kind = Kind(FISSION, "FunctionAlias", "functionaliases", crd=True, journaled=True)

    function: str
    versions: list[str]  # The primary version, which is "" while unresolved, and then any secondary version.

    @classmethod
    def read(cls, raw: Reader) -> Self:
        versions = [raw.text("spec.version") or raw.text("status.resolvedVersion")]
        if secondary := raw.text("spec.secondaryVersion"):
            versions.append(secondary)
        return cls(function=raw.text("spec.functionName"), versions=versions)

    def history_fields(self) -> dict[str, object]:
        return {"function": self.function, "versions": ", ".join(self.versions)}
