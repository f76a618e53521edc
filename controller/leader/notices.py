"""Reports on namespaces that nsdash does not manage, but that an operator should know about.

These notices are shown on pages. For messages to people, see `notifying.py`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from controller.basics.text import pluralize, short_list
from controller.config import Config
from controller.database import signals
from controller.database.db import Transaction
from controller.findings import Fix, NoticeReason
from controller.fission.judges.termination import judge_termination
from controller.fission.objects import Environment, Function, HTTPTrigger, Package
from controller.kube.objects import KubeNamespace
from controller.leader.cache import Cache
from controller.leader.namespaces import NamespaceController
from controller.leader.route_table import RouteTable
from controller.leader.unlabelled import Unlabelled
from controller.models import Notice

_WITH_OBJECTS = (NoticeReason.NOT_LABELLED, NoticeReason.OFFBOARDED)


class NoticeText(NamedTuple):
    reason: str
    message: str
    fix: Fix


class Notices:
    def __init__(self, config: Config, cache: Cache, namespaces: NamespaceController, routes: RouteTable) -> None:
        self._config, self._cache, self._namespaces, self._routes = config, cache, namespaces, routes
        self.stored: defaultdict[str, set[NoticeText]] = defaultdict(set)
        for row in Notice.objects.all():
            self.stored[row.namespace].add(NoticeText(row.reason, row.message, Fix.from_stored(row.fix, row.command)))
        self._unlabelled = Unlabelled(config)
        notices = ((name, each) for name, texts in self.stored.items() for each in texts)
        self._faults = {name: each.message for name, each in notices if each.reason == NoticeReason.FAULTS_FOUND}

    def sync(self, names: Collection[str]) -> None:
        self._store(names)
        self.judge_again(names)

    def judge_again(self, names: Iterable[str]) -> None:
        """Queue those of these namespaces that have Fission objects and no label."""
        self._unlabelled.judge_again(name for name in names if self._has(name, *_WITH_OBJECTS))

    def judge_unlabelled(self, now: datetime, transaction: Transaction) -> None:
        judged = self._unlabelled.judge_some(now)
        if changed := {name: message for name, message in judged.items() if message != self._faults.get(name, "")}:
            self._faults = {name: message for name, message in (self._faults | changed).items() if message}
            with transaction():
                self._store(changed)

    def _has(self, name: str, *reasons: str) -> bool:
        return any(each.reason in reasons for each in self.stored.get(name, ()))

    def _store(self, names: Collection[str]) -> None:
        judged = {name: set(self._judge(name)) for name in names}
        changed = {name: texts for name, texts in judged.items() if texts != self.stored.get(name, set())}
        if not changed:
            return
        Notice.objects.filter(namespace__in=changed).delete()
        rows = []
        for name, texts in changed.items():
            for reason, message, fix in texts:
                rows.append(Notice(namespace=name, reason=reason, message=message, fix=str(fix), command=fix.command))
            self.stored[name] = texts
            if not self._has(name, NoticeReason.FAULTS_FOUND):
                self._faults.pop(name, None)
            if not texts:
                del self.stored[name]
        Notice.objects.bulk_create(rows)
        signals.notify_browsers()

    def _judge(self, name: str) -> Iterator[NoticeText]:
        if name in self._namespaces.managed:
            return
        namespace = self._cache.namespace(name)
        if namespace is None and name in self._config.listed:
            fix = Fix(command=f"kubectl create namespace {name}")
            yield NoticeText(
                NoticeReason.NAMESPACE_NOT_FOUND, "The namespace is listed in the settings, but does not exist.", fix
            )
        if namespace and not namespace.deleting:
            yield from self._label(namespace)
            yield from self._stray_notices(name)
        # An offboarded namespace's record stays `removed`, and so has no findings of its own.
        offboarded = name in self._namespaces.ever_managed and name not in self._namespaces.terminating
        if namespace and offboarded and (blocked := judge_termination(namespace)):
            yield NoticeText(NoticeReason.TERMINATION_BLOCKED, blocked.message, Fix.of(blocked.fix))

    def _label(self, namespace: KubeNamespace) -> Iterator[NoticeText]:
        selector = self._config.selector
        if self._config.is_protected(namespace.name):
            if selector.matches(namespace.labels):
                message = "The namespace has the label, but system namespaces are never onboarded by label."
                yield NoticeText(NoticeReason.PROTECTED_NAMESPACE, message, Fix("Remove the label."))
            return
        counts = {
            kind: len(self._cache.names(kind, namespace.name)) for kind in (Function, HTTPTrigger, Environment, Package)
        }
        contents = ", ".join(pluralize(count, kind.kind.name) for kind, count in counts.items() if count)
        if contents and namespace.name in self._namespaces.ever_managed:
            fix = Fix("If nobody needs those objects, delete them or the namespace.")
            yield NoticeText(NoticeReason.OFFBOARDED, f"The namespace was offboarded, and still has {contents}.", fix)
        elif contents:
            fix = Fix(command=selector.label_command(namespace.name))
            yield NoticeText(NoticeReason.NOT_LABELLED, f"The namespace has {contents}, but no label.", fix)
        if contents and namespace.name in self._faults:
            fix = Fix(f"Run `nsdash scan -n {namespace.name}` to see each finding with its fix.")
            yield NoticeText(NoticeReason.FAULTS_FOUND, self._faults[namespace.name], fix)

    def _stray_notices(self, name: str) -> Iterator[NoticeText]:
        if routes := self._routes.stray_routes(name):
            message = (
                f"Fission does not serve the namespace, but the router has {pluralize(routes, 'route')} for it. "
                "Those requests reach leftover pods or fail, and no tenant can use those URLs. A route outlives its "
                "trigger by up to a minute."
            )
            advice = "To remove the routes" if name in self._namespaces.ever_managed else "Label the namespace, or"
            fix = Fix(advice, f"kubectl delete httptriggers --all -n {name}")
            yield NoticeText(NoticeReason.STILL_ROUTED, message, fix)
        has_a_record = bool(self._config.tenants_of(name) & self._namespaces.ever_managed)
        if not has_a_record and (ours := self._namespaces.labelled_objects(name)):
            fix = Fix("Label the namespace, or", f"kubectl delete -n {name} {' '.join(ours)}")
            message = f"The namespace has objects of nsdash, but no record: {short_list(ours)}."
            yield NoticeText(NoticeReason.STRAY_OBJECTS, message, fix)
