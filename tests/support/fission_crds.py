"""Small CRDs that behave as Fission's do, for the fields that nsdash reads and the samples set.

Both releases check types and required keys, and prune unknown fields. In 1.22 only a Package has a status, which is
written with the object. 1.27 adds FissionTenant and conditions, keeps every status in a subresource, and refuses some
values that 1.22 leaves to a webhook.
"""

from controller.sandbox.fission import manifest

TEXT = {"type": "string"}
NUMBER = {"type": "integer"}
FLAG = {"type": "boolean"}
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
DNS_LABEL = TEXT | {"pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"]


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def list_of(items):
    return {"type": "array", "items": items}


def with_fields(schema, **properties):
    return schema | {"properties": schema["properties"] | properties}


REFERENCE = record("name", "namespace", name=TEXT, namespace=TEXT)
ARCHIVE = record(type=TEXT, literal=TEXT, url=TEXT, checksum=record(type=TEXT, sum=TEXT))
FUNCTION_REFERENCE = record(
    "type", "name", type=TEXT, name=TEXT, functionweights={"type": "object", "additionalProperties": NUMBER}
)
BUILD = record(buildstatus=TEXT | {"default": "pending"}, buildlog=TEXT, lastUpdateTimestamp=TEXT)

ENVIRONMENT = record(
    "version",
    "runtime",
    version=NUMBER,
    runtime=record("image", image=TEXT),
    builder=record(image=TEXT, command=TEXT),
    poolsize=NUMBER,
    allowedFunctionsPerContainer=TEXT,
)
PACKAGE = record("environment", environment=REFERENCE, source=ARCHIVE, deployment=ARCHIVE, buildcmd=TEXT)
FUNCTION = record(
    "InvokeStrategy",
    "environment",
    "package",
    InvokeStrategy=record(
        StrategyType=TEXT,
        ExecutionStrategy=record(ExecutorType=TEXT, MinScale=NUMBER, MaxScale=NUMBER, SpecializationTimeout=NUMBER),
    ),
    environment=REFERENCE,
    package=record(functionName=TEXT, packageref=record(name=TEXT, namespace=TEXT, resourceversion=TEXT)),
    secrets=list_of(REFERENCE),
    configmaps=list_of(REFERENCE),
    podspec=record("containers", containers=list_of(ANYTHING)),
)
TRIGGER = record(
    "functionref",
    functionref=FUNCTION_REFERENCE,
    relativeurl=TEXT,
    prefix=TEXT,
    keepPrefix=FLAG,
    method=TEXT,
    methods=list_of(TEXT),
    host=TEXT,
)


def release_1_22():
    return [
        definition("Environment", ENVIRONMENT),
        definition("Package", PACKAGE, BUILD, subresource=False),
        definition("Function", FUNCTION),
        definition("HTTPTrigger", TRIGGER),
    ]


def release_1_27():
    condition = record(
        "type",
        "status",
        "reason",
        "message",
        "lastTransitionTime",
        type=TEXT,
        status=TEXT,
        reason=TEXT,
        message=TEXT,
        lastTransitionTime=TEXT,
        observedGeneration=NUMBER,
    )
    status = record(conditions=list_of(condition))
    # The name may be left out, but may not be empty.
    reference = record("namespace", name=DNS_LABEL, namespace=TEXT)
    archive = with_fields(ARCHIVE, oci=record("image", image=TEXT, digest=TEXT))
    environment = with_fields(
        ENVIRONMENT, version=NUMBER | {"minimum": 1, "maximum": 3}, poolsize=NUMBER | {"minimum": 0}
    )
    package = with_fields(PACKAGE, environment=reference, source=archive, deployment=archive)
    trigger = with_fields(
        TRIGGER,
        functionref=with_fields(FUNCTION_REFERENCE, type=TEXT | {"enum": ["name", "function-weights"]}),
        methods=list_of(TEXT | {"enum": METHODS}),
        corsConfig=ANYTHING,
    )
    # As in Fission, `relativeurl` is read unguarded, so a prefix trigger has to set it to "".
    trigger["x-kubernetes-validations"] = [
        {
            "rule": "self.relativeurl.startsWith('/') || (self.relativeurl == '' && self.prefix.startsWith('/'))",
            "message": "a trigger needs a path that starts with a slash",
        }
    ]
    return [
        definition("Environment", environment, status),
        definition("Package", package, with_fields(BUILD, conditions=list_of(condition))),
        definition("Function", with_fields(FUNCTION, environment=reference), status),
        definition("HTTPTrigger", trigger, status),
        definition(
            "FissionTenant",
            record("namespace", namespace=DNS_LABEL, functionNamespace=TEXT, builderNamespace=TEXT),
            with_fields(status, observedGeneration=NUMBER),
            scope="Cluster",
        ),
    ]


def definition(kind, spec, status=None, *, subresource=True, scope="Namespaced"):
    plural = f"{kind.lower()}s"
    schema = record(spec=spec, status=status) if status else record(spec=spec)
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    if subresource:
        version["subresources"] = {"status": {}}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.fission.io") | {
        "spec": {
            "group": "fission.io",
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [version],
        }
    }
