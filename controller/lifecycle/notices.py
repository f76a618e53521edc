"""Reports on namespaces that nsdash does not manage, but that an operator should know about."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from controller import signals
from controller.config import Config
from controller.db import save_all
from controller.lifecycle.mirror import Mirror
from controller.lifecycle.registry import Registry
from controller.models import Notice
from controller.text import counted, some

Text = tuple[str, str, str]  # Reason, message and fix


class Notices:
    def __init__(self, config: Config, mirror: Mirror, registry: Registry, stray_routes: Callable[[str], int]) -> None:
        self._config, self._mirror, self._registry, self._stray_routes = config, mirror, registry, stray_routes
        self.stored: defaultdict[str, set[Text]] = defaultdict(set)
        for notice in Notice.objects.all():
            self.stored[notice.namespace].add((notice.reason, notice.message, notice.fix))

    def sync(self, names: Collection[str]) -> None:
        changed = {name: texts for name in names if (texts := set(self._judge(name))) != self.stored.get(name, set())}
        if not changed:
            return
        Notice.objects.filter(namespace__in=changed).delete()
        save_all(
            [Notice(namespace=name, reason=r, message=m, fix=f) for name, texts in changed.items() for r, m, f in texts]
        )
        self.stored.update(changed)
        for name in [name for name, texts in changed.items() if not texts]:
            del self.stored[name]
        signals.tell_browsers()

    def _judge(self, name: str) -> Iterator[Text]:
        if name in self._registry.managed:
            return
        config, seen = self._config, self._mirror.namespace(name)
        if seen is None and name in config.listed:
            yield (
                "NamespaceNotFound",
                "It is listed in the settings, but does not exist.",
                f"kubectl create namespace {name}",
            )
        if seen is None or seen.get("deleting"):
            return
        protected = config.is_protected(name)
        if protected and config.selector.matches(seen["labels"]):
            yield (
                "ProtectedNamespace",
                "It has the label, but system namespaces are never onboarded by label.",
                "Remove the label.",
            )
        kinds = ("Function", "HTTPTrigger", "Environment", "Package")
        held = [counted(len(names), kind) for kind in kinds if (names := self._mirror.names(kind, name))]
        if held and not protected:
            yield (
                "NotLabelled",
                f"It has {', '.join(held)}, but no label.",
                config.selector.label_command(name),
            )
        if routes := self._stray_routes(name):
            yield (
                "StillRouted",
                f"Fission does not serve it, but its router has {counted(routes, 'route')} for it. Those requests "
                "reach pods that are left, or fail, and no tenant can have them. A route outlives its trigger by "
                "up to a minute.",
                f"Label it, or: kubectl delete httptriggers --all -n {name}",
            )
        if not config.tenants_of(name) & self._registry.recorded and (ours := self._registry.our_objects(name)):
            fix = f"Label it, or: kubectl delete -n {name} {' '.join(ours)}"
            yield "StrayObjects", f"It has objects of nsdash, but no record: {some(ours)}.", fix
