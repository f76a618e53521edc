"""Creates functions as a tenant does, with Fission's own command line."""

from zipfile import ZipFile

from tests.support.waiting import until

KINDS = ("poolmgr", "newdeploy", "container", "source")


def create_environment(site, namespace, poolsize=1):
    images = ["--image", "lab/runtime", "--builder", "lab/builder", "--buildcmd", "/build"]
    pool = ["--version", "3", "--poolsize", str(poolsize), "--graceperiod", "1"]
    site.fission("environment", "create", "--namespace", namespace, "--name", "text", *images, *pool)


def create_function(site, namespace, kind, name="", *flags):
    """With a trigger for /NAMESPACE/NAME. Returns the body that it should answer with."""
    name = name or kind
    text, named = f"{name} in {namespace}", ["--namespace", namespace, "--name", name]
    code = site.folder / f"{namespace}.{name}"
    if kind == "container":
        site.fission("function", "run-container", *named, "--image", "lab/server", "--port", "8888")
        text = "from a container"
    elif kind == "source":
        with ZipFile(f"{code}.zip", "w") as archive:
            archive.writestr("function", text)
        site.fission("function", "create", *named, "--env", "text", "--src", f"{code}.zip", *flags)
        text = text.upper()
    else:
        code.write_text(text)
        site.fission("function", "create", *named, "--env", "text", "--code", code, "--executortype", kind, *flags)
    site.fission("httptrigger", "create", *named, "--function", name, "--url", f"/{namespace}/{name}")
    return text


def build_outcome(site, namespace, function):
    """`succeeded` or `failed`, once the function's build has ended."""
    package = site.get("Function", function, namespace)["spec"]["package"]["packageref"]["name"]

    def ended():
        status = site.get("Package", package, namespace).get("status", {}).get("buildstatus")
        return status in ("succeeded", "failed") and status

    return until(ended, 120, f"the build of {package}", every=0.2)


def first_answer(site, path):
    """The first answer after the router has the route. Only a 404 is asked again, so no failure is hidden."""
    return until(lambda: (answer := site.call(path))[0] != 404 and answer, 10, f"a route for {path}")
