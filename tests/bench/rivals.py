"""The floor and Kopf: the same API calls as nsdash, with no state. Each prints a name once it is done.

Run as: rivals.py floor|kopf|label-floor SERVER CERTIFICATE TOKEN
"""

import asyncio
import json
import ssl
import sys

import aiohttp
import uvloop

KIND, SERVER, CERTIFICATE, TOKEN = sys.argv[1:]
FETCH = [("get", "", "configmaps"), ("get", "", "secrets"), ("get", "fission.io", "packages")]
RIGHTS = {"fetcher": [*FETCH, ("get", "", "pods"), ("create", "", "events")], "builder": FETCH}
PODS = tuple(RIGHTS)
if KIND == "label-floor":  # The distinct rights of Fission's own services that nsdash proves.
    WATCHED = {"executor": "environments functions", "buildermgr": "environments packages"}
    WATCHED["router"] = "httptriggers functions"
    RIGHTS |= {name: [("watch", "fission.io", each) for each in kinds.split()] for name, kinds in WATCHED.items()}
    RIGHTS["executor"] += [("create", "apps", "deployments"), ("patch", "", "pods"), ("create", "", "services")]
    RIGHTS["executor"] += [("create", "autoscaling", "horizontalpodautoscalers")]
    RIGHTS["buildermgr"] += [("create", "apps", "deployments"), ("update", "fission.io", "packages")]
    RIGHTS["storagesvc"] = [("list", "fission.io", "packages")]


async def onboard(session, slots, name):
    async def post(root, plural, body):
        async with session.post(
            f"{SERVER}{root}/namespaces/{name}/{plural}", json=body, raise_for_status=True
        ) as response:
            return await response.json()

    def home(account):
        return name if account in PODS else "fission"

    async def prove(account, verb, group, resource):
        attributes = {"namespace": name, "verb": verb, "group": group, "resource": resource}
        user = f"system:serviceaccount:{home(account)}:fission-{account}"
        review = {"spec": {"user": user, "resourceAttributes": attributes}}
        pause = 0.01
        while not (await post("/apis/authorization.k8s.io/v1", "localsubjectaccessreviews", review))["status"][
            "allowed"
        ]:
            await asyncio.sleep(pause)
            pause *= 2

    def binding(account):
        return {
            "metadata": {"name": f"nsdash-{account}"},
            "roleRef": {"kind": "ClusterRole", "name": f"nsdash-{account}"},
            "subjects": [{"kind": "ServiceAccount", "name": f"fission-{account}", "namespace": home(account)}],
        }

    async with slots:
        await asyncio.gather(
            *(post("/api/v1", "serviceaccounts", {"metadata": {"name": f"fission-{account}"}}) for account in PODS),
            *(post("/apis/rbac.authorization.k8s.io/v1", "rolebindings", binding(account)) for account in RIGHTS),
        )
        await asyncio.gather(*(prove(account, *right) for account, rights in RIGHTS.items() for right in rights))
    print(name, flush=True)


async def floor(session, slots):
    url = f"{SERVER}/api/v1/namespaces?watch=true&resourceVersion=0&labelSelector=fission.io/managed%3Dtrue"
    async with session.get(url) as response, asyncio.TaskGroup() as tasks:
        async for line in response.content:
            event = json.loads(line)
            if event["type"] == "ADDED":
                tasks.create_task(onboard(session, slots, event["object"]["metadata"]["name"]))


async def with_kopf(session, slots):
    import kopf

    @kopf.on.login()
    async def login(**_):
        return kopf.ConnectionInfo(server=SERVER, ca_path=CERTIFICATE, token=TOKEN)

    # An event handler, which spares Kopf the patches in which it would keep its progress.
    @kopf.on.event("namespaces", labels={"fission.io/managed": "true"})
    async def handle(name, **_):
        await onboard(session, slots, name)

    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    await kopf.operator(clusterwide=True, standalone=True, settings=settings)


async def main():
    tls = ssl.create_default_context(cafile=CERTIFICATE)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    connector, headers = aiohttp.TCPConnector(ssl=tls, limit=33), {"Authorization": f"Bearer {TOKEN}"}
    async with aiohttp.ClientSession(connector=connector, headers=headers, timeout=aiohttp.ClientTimeout()) as session:
        await (with_kopf if KIND == "kopf" else floor)(session, asyncio.Semaphore(48))


uvloop.run(main())
