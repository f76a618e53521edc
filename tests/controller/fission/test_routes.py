"""The route index against the plainest possible reading of Fission's rules."""

import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controller.fission.routes.entries import Trigger, buckets_for
from controller.fission.routes.index import CONFLICT, COVERED, OVERLAPPED, RouteIndex
from controller.fission.routes.lookup import matching
from controller.fission.routes.patterns import LONGEST_PATH, InvalidTemplate, Pattern, patterns_of
from controller.models import Route

seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)
PLAIN = ["a", "b", "{x}", "{y}"]
FANCY = [*PLAIN, "{n:[0-9]+}", "{rest:.*}", "a{x}", "{d:[0-9]{1,2}}"]
PATHS = ["/" + "/".join(steps) for n in (1, 2, 3, 4) for steps in product(["a", "b", "7", ""], repeat=n)]


def tables(segments):
    path = st.builds(
        lambda steps, end: "/" + "/".join(steps) + end,
        st.lists(st.sampled_from(segments), min_size=1, max_size=2),
        st.sampled_from(["", "", "/"]),
    )
    methods = st.sampled_from([("GET",), ("POST",), ("GET", "POST")])
    rows = st.tuples(st.integers(0, 2), st.sampled_from(["", "", "h"]), path, st.booleans(), methods)
    return st.lists(rows, max_size=8).map(lambda rows: [Trigger(f"n{i}", "t", *row) for i, row in enumerate(rows)])


def naive_routes(triggers):
    """Every route as an expression, in order of precedence."""
    routes = []
    for t in triggers:
        halves = (
            [(t.path, t.prefix)] if not t.prefix or t.path.endswith("/") else [(t.path, False), (t.path + "/", True)]
        )
        for text, prefix in halves:
            expression = re.sub(r"\{\w+(?::((?:[^{}]|\{[^{}]*\})+))?\}", lambda m: f"(?:{m[1] or '[^/]+'})", text)
            order = (not t.host, prefix, -len(text) if prefix else 0, t.created, t.namespace)
            routes.append((order, re.compile(expression + (".*" if prefix else "")), t))
    return sorted(routes, key=lambda route: route[0])


def naive_matches(routes, method, host, path):
    return [t for _, regex, t in routes if t.host in ("", host) and method in t.methods and regex.fullmatch(path)]


def losses(index):
    return {(e.trigger, e.pattern.text): (loss.kind, loss.winner.trigger) for e, loss in index.losses.items()}


def update(index, removed, added, judge=True):
    """Returns the entries whose loss changed."""
    changed = set().union(*map(index.remove, removed), *map(index.add, added))
    while judge and index.unjudged:
        changed |= index.judge_one(next(iter(index.unjudged)))
    return changed


def built(triggers):
    index = RouteIndex()
    update(index, [], [entry for trigger in triggers for entry in trigger.entries()])
    return index


@seeded
@given(
    tables(FANCY),
    st.lists(st.sampled_from([*PATHS, "/ab", "/a/a/a/a/a/a/a/a/a"]), min_size=10, max_size=10),
    st.sampled_from(["", "h"]),
)
def test_a_lookup_agrees_with_a_naive_first_match_scan(triggers, paths, host):
    routes = naive_routes(triggers)
    for path in paths:
        buckets = set(buckets_for(path))
        rows = [
            Route(namespace=t.namespace, trigger=t.name, created=t.created, host=t.host, path=t.path, prefix=t.prefix)
            for t in triggers
            if t.entries()[-1].bucket in buckets and t.host in ("", host) and "GET" in t.methods
        ]
        expected = list(dict.fromkeys(t.namespace for t in naive_matches(routes, "GET", host, path)))
        assert [row.namespace for row in matching(rows, path).routes] == expected


@settings(seeded, max_examples=100)
@given(tables(PLAIN))
def test_exactly_the_triggers_that_lose_a_request_in_a_naive_scan_are_reported(triggers):
    routes, losers = naive_routes(triggers), set()
    for request in product(("GET", "POST"), ("", "h"), PATHS):
        matches = naive_matches(routes, *request)
        losers |= set(matches) - set(matches[:1])
    assert {entry.trigger for entry in built(triggers).losses} == losers


@seeded
@given(tables(FANCY), st.lists(st.sets(st.integers(0, 7), max_size=3), max_size=10))
def test_changes_one_by_one_end_where_a_rebuild_does_and_name_all_that_changed(triggers, steps):
    index, present = RouteIndex(), {}
    for step in steps:
        chosen = [trigger for number, trigger in enumerate(triggers) if number in step]
        added = {trigger: trigger.entries() for trigger in chosen if trigger not in present}
        removed = [entry for trigger in chosen for entry in present.pop(trigger, [])]
        present |= added
        before = dict(index.losses)
        changed = update(index, removed, [entry for entries in added.values() for entry in entries])
        assert losses(index) == losses(built(present))
        assert changed >= {e for entries in present.values() for e in entries if before.get(e) != index.losses.get(e)}


@seeded
@given(tables(FANCY), st.lists(st.tuples(st.integers(0, 7), st.booleans()), max_size=25))
def test_changes_may_come_while_others_still_wait_to_be_judged(triggers, steps):
    index, present = RouteIndex(), {}
    for number, judge in steps:
        for trigger in triggers[number : number + 1]:
            if trigger in present:
                update(index, present.pop(trigger), [], judge=False)
            else:
                update(index, [], present.setdefault(trigger, trigger.entries()), judge=False)
        if judge and index.unjudged:
            index.judge_one(min(index.unjudged))
    update(index, [], [])
    assert losses(index) == losses(built(present))


@pytest.mark.parametrize(
    ("older", "newer", "kind"),
    [
        ("/a", "/a", CONFLICT),
        ("/u/{id}", "/u/me", COVERED),
        ("/u/{id}", "/u/{name}", COVERED),
        ("/u/{id:[0-9]+}", "/u/7", COVERED),
        ("/u/{id:[0-9]+}", "/u/me", None),
        ("/u/me", "/u/{id}", OVERLAPPED),
        ("/a", "/a/", None),
    ],
)
def test_the_newer_of_two_exact_routes_loses(older, newer, kind):
    first, second = (Trigger(f"n{age}", "t", age, "", path, False, ("GET",)) for age, path in enumerate((older, newer)))
    assert losses(built([first, second])) == ({} if kind is None else {(second, newer): (kind, first)})


@pytest.mark.parametrize("shape", ["/t{n}/hello", "/api/{{id}}/t{n}", "/api/{{id:[0-9]+}}/t{n}", "/same"])
def test_adding_a_trigger_does_not_compare_it_with_every_route(monkeypatch, shape):
    triggers = [Trigger(f"n{n}", "t", n, "", shape.format(n=n), False, ("GET",)) for n in range(1001)]
    index, compared = built(triggers[:-1]), []
    takes_from = Pattern.takes_from
    monkeypatch.setattr(Pattern, "takes_from", lambda *pair: compared.append(pair) or takes_from(*pair))
    assert len(update(index, [], triggers[-1].entries())) <= 1
    assert len(compared) <= 2


@pytest.mark.parametrize(
    "path", ["", "a", "/{", "/}{", "/{}", "/{:x}", "/{a:(}", "/{a:)}", r"/{a:(x)\1}", r"/{a:\C}", "/" * 3000]
)
def test_invalid_templates(path):
    with pytest.raises(InvalidTemplate):
        patterns_of(path, False)[0].verify()


@pytest.mark.parametrize("expression", [".+", "[+-9]+", r"\D+", "[^a]+", "a|/", "[[:punct:]]", r"\x2f"])
def test_an_expression_that_can_match_a_slash_is_still_found(expression):
    [entry] = Trigger("n", "t", 0, "", f"/p/{{v:{expression}}}", False, ("GET",)).entries()
    assert entry.pattern.matches("/p//") and entry.bucket in set(buckets_for("/p//"))


@pytest.mark.parametrize(
    ("template", "taken", "left"),
    [
        ("/a}", "/a}", "/a"),
        ("/{v}}", "/a}", "/a"),
        ("/}{v}", "/}a", "/a"),
        ("/a{v:}", "/a", "/ab"),
        (r"/{v:\\C}", r"/\C", "/a"),
        (r"/{v:\Q\C\E}", r"/\C", "/a"),
        ("/p/{v:a)(b}", "/p/ab", "/p/abc"),
        ("/p/{v:a)|(b}", "/p/a/more", "/q/a"),
        ("/p/{v:a)|(b}", "/anything/b", "/b/anything"),
        ("/p/{v:a)(?i)(b}/c", "/p/aB/C", "/p/Ab/c"),
        ("/p/{v:(a}/{w:b)?}", "/p/a/", "/p/a"),
        ("/p/{v:[}/{w:]}", "/p/:", "/p/a"),
    ],
)
def test_odd_templates_that_the_router_accepts(template, taken, left):
    [entry] = Trigger("n", "t", 0, "", template, False, ("GET",)).entries()
    assert entry.pattern.matches(taken) and entry.bucket in set(buckets_for(taken))
    assert not entry.pattern.matches(left)


@pytest.mark.parametrize("expression", ["(a|b)+", "[)(]", r"\)", "[])]", "[^])]", "[[:alpha:])]", r"[\])]"])
def test_an_expression_that_stays_in_its_group_is_filed_under_its_first_segment(expression):
    assert patterns_of(f"/p/{{v:{expression}}}", False)[0].key[:2] == ("", "p")


def test_the_length_of_a_prefix_is_in_bytes():
    older, newer = (Trigger("n", "t", age, "", path, True, ("GET",)) for age, path in enumerate(("/{v}/", "/éé/")))
    assert newer.entries()[0] < older.entries()[0]


def test_no_prefix_is_long_enough_to_pass_an_exact_route():
    [exact] = Trigger("n", "t", 1, "", "/a", False, ("GET",)).entries()
    assert exact < Trigger("n", "t", 0, "", "/" + "\U0001f600" * (LONGEST_PATH - 1), True, ("GET",)).entries()[-1]
