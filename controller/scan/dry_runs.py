"""Has the API server validate objects, with its schemas, Fission's webhook and any policy. Nothing is stored."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from controller.contract.workspace import gather_all
from controller.kube.errors import ApiError
from controller.kube.paths import collection_of, path_of
from controller.specs.namespacing import NamespacedSpecs
from controller.specs.spec import CLUSTER_SCOPED, NAMED_BY_FUNCTIONS, Spec

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

_SET_BY_THE_SERVER = ("resourceVersion", "uid", "managedFields", "creationTimestamp", "generation")


async def of(
    client: "KubeClient", specs: Sequence[Spec], placed: Sequence[NamespacedSpecs]
) -> dict[tuple[str, str], str | None]:
    """By namespace and title: why it was refused, "" if it was taken, or None if the server would not say."""
    asked = {("", spec.title): _answer(client, spec, strict=True) for spec in _last_of_each(specs)}
    for each in placed:
        for title, spec in each.specs.items():
            if spec.kind not in NAMED_BY_FUNCTIONS:
                asked[each.namespace, title] = _answer(client, spec, strict=not each.is_a_spec_folder)
    return dict(zip(asked, await gather_all(asked.values()), strict=True))


def _last_of_each(specs: Sequence[Spec]) -> Iterable[Spec]:
    return {spec.title: spec for spec in specs if spec.kind in CLUSTER_SCOPED}.values()


async def _answer(client: "KubeClient", spec: Spec, *, strict: bool) -> str | None:
    """`fission spec apply` drops an unknown field, and kubectl has it refused."""
    if not spec.name or not isinstance(spec.document["metadata"]["name"], str):
        return None
    query = f"?dryRun=All&fieldValidation={'Strict' if strict else 'Ignore'}"
    metadata = {name: value for name, value in spec.document["metadata"].items() if name not in _SET_BY_THE_SERVER}
    if spec.kind in CLUSTER_SCOPED:  # `helm template` gives some a namespace, which kubectl drops.
        metadata.pop("namespace", None)
    document = spec.document | {"metadata": metadata}
    try:
        # An update is not validated like a creation: some fields may not change, and an old fault may stay.
        if present := await client.find(path_of(document)):
            metadata["resourceVersion"] = present["metadata"]["resourceVersion"]
            await client.request("PUT", path_of(document) + query, document)
        else:
            await client.request("POST", collection_of(document) + query, document)
    except ApiError as error:
        if error.is_server_unavailable or error.status == 401:
            raise
        return f"The API server refuses it: {error}" if _is_a_verdict(error) else None
    return ""


def _is_a_verdict(error: ApiError) -> bool:
    """Not so for a missing right, a namespace that is yet to be made, a conflict, or a webhook that is down."""
    return error.status in (400, 413, 422) or bool(re.search("denied (the )?request|exceeded quota:", str(error)))
