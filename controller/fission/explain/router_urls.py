"""The URLs that the router has with no trigger: its own pages, and one for each function."""

from controller.findings import Fix
from controller.fission.explain import fission_link
from controller.fission.explain.chain import chain
from controller.fission.explain.facts import Check, Facts, Request
from controller.fission.explain.route_links import authentication
from controller.fission.function_refs import FunctionRef
from controller.fission.objects import Function
from controller.fission.related_objects import INTERNAL_PORT
from controller.fission.versions import FunctionVersion
from controller.kube.objects import KubeNamespace

PREFIX = "/fission-function/"
INTERNAL_SERVICE = "router-internal"


def is_internal(facts: Facts, request: Request) -> bool:
    """True if the request goes to the router's second listener, which has no triggers."""
    named = request.host.startswith(INTERNAL_SERVICE) or request.host.endswith(f":{INTERNAL_PORT}")
    return named and request.path.startswith(PREFIX) and facts.install.is_at_least(1, 23)


def links_for(facts: Facts, request: Request) -> list[Check] | None:
    if request.path.startswith(PREFIX):
        return _of_a_function(facts, request)
    probes = ["/router-healthz", *(["/readyz"] if facts.install.is_at_least(1, 25) else [])]
    if request.method == "GET" and request.path in ("/", "/_version", *probes) and facts.install.found:
        token = [] if request.path in probes else authentication(facts.view(""))
        itself = Check("route", True, f"No trigger has {request.path}, and the router answers it itself.")
        return [*fission_link.for_router(facts.view("")), *token, itself]
    return None


def _of_a_function(facts: Facts, request: Request) -> list[Check] | None:
    """The URL of a function in `default` leaves the namespace out. Either form may go on with a sub-path."""
    first, _, rest = request.path.removeprefix(PREFIX).partition("/")
    readings = [(first, rest.partition("/")[0]), ("default", first)]
    visible = [(namespace, name) for namespace, name in readings if name and facts.sees(namespace)]
    visible = [each for each in visible if facts.view(each[0]).get(KubeNamespace, each[0])]
    if not visible:
        return None
    existing = [(home, name) for home, name in visible if facts.view(home).get(Function, name.partition(":")[0])]
    if not existing and visible[0][0] != first and rest:
        return None  # More likely a namespace that does not exist, than a function of that name in default.
    namespace, name = (existing or visible)[0]
    name, _, pin = name.partition(":")  # It may be an alias or a version.
    is_a_version = facts.view(namespace).get(FunctionVersion, pin) is not None
    ref = FunctionRef(name, version=pin) if is_a_version else FunctionRef(name, alias=pin)
    # From 1.23 only the internal port has these URLs, and only the public one asks for a token.
    token = [] if facts.install.is_at_least(1, 23) else authentication(facts.view(namespace))
    return chain(facts, namespace, [*token, _route(facts, request, namespace, name)], [ref])


def _route(facts: Facts, request: Request, namespace: str, name: str) -> Check:
    message = f"This is the router's own URL for Function {namespace}/{name}."
    if namespace == "default" and not f"{request.path}/".startswith((f"{PREFIX}{name}/", f"{PREFIX}{name}:")):
        return Check(
            "route", False, "The URL of a function in default has no namespace.", Fix(f"Request {PREFIX}{name}.")
        )
    if not facts.install.is_at_least(1, 23):
        return Check("route", True, message)
    message += f" From Fission 1.23 only the Service {INTERNAL_SERVICE} has it, and the public port answers 404."
    fix = Fix("Give the function an HTTPTrigger, and request that.")
    if request.host and not is_internal(facts, request):
        return Check("route", False, message, fix)
    return Check("route", True, f"{message} It may also ask for a signature.", fix, verified=False)
