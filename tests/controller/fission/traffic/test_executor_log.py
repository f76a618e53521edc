import json

import pytest

from controller.fission.traffic.executor_log import last_errors, limit_key, quotable

OURS = {"function_namespace": "a", "function_name": "f"}


def error(text, **fields):
    return json.dumps({"level": "error", "error": text} | fields)


def info(message, **fields):
    return json.dumps({"level": "info", "msg": message} | fields)


def errors_in(*lines):
    return {key: each.text for key, each in last_errors("\n".join(lines).encode()).items()}


def chose(namespace, trace="t"):
    return info("chose pod", trace_id=trace, labels={"functionNamespace": namespace, "functionName": "f"})


def calling(trace="t", function="f"):
    return info("calling fetcher to copy function", trace_id=trace, function=function, url="http://pod/")


RETRYING = info("retrying request", url="http://pod/specialize", error="cannot be loaded")


def test_only_an_error_whose_own_fields_name_the_function_is_used():
    found = errors_in(
        'cut off", "error": "x"}',
        error("first", **OURS),
        error("last", **OURS),
        error("context canceled", **OURS),
        error("of a namesake", function_namespace="b", function_name="f"),
        error("with no namespace", function="f"),
        error(error("forged", **OURS), function_namespace="b", function_name="g"),
        info("no error", error="no error", **OURS),
        "[1]",
    )
    assert {key: text for key, text in found.items() if key[0] != "b"} == {("a", "Function/f"): "last"}


def test_a_quoted_error_has_no_credentials_and_keeps_its_end():
    assert quotable("cannot get https://ann:fake-password@store.test/x.") == "cannot get https://***@store.test/x"
    assert quotable("wrapped: " * 100 + "the cause").endswith("the cause") and len(quotable("a " * 900)) <= 401


@pytest.mark.parametrize(
    ("fields", "title"),
    [
        ({"controllerKind": "Environment", "namespace": "a", "name": "x"}, "Environment/x"),
        ({"controllerKind": "Function", "namespace": "a", "name": "x"}, "Function/x"),
        ({"namespace": "a", "env": "x"}, "Environment/x"),
        ({"namespace": "a", "env": "of-another", "function": "x"}, "Function/x"),
        ({"function": {"metadata": {"namespace": "a", "name": "x"}}}, "Function/x"),
    ],
)
def test_each_part_of_the_executor_names_its_object_in_its_own_way(fields, title):
    assert errors_in(error("refused", **fields)) == {("a", title): "refused"}


def test_a_pool_that_was_created_since_has_no_error():
    pool = {"namespace": "a", "env": "x"}
    assert errors_in(error("refused", **pool), info("created pool for the environment", **pool)) == {}


def test_the_fetchers_error_is_traced_back_when_the_caller_gave_up():
    found = errors_in(chose("a"), calling(), RETRYING, error("context canceled", **OURS))
    assert found == {("a", "Function/f"): "cannot be loaded"}


@pytest.mark.parametrize(
    "before",
    [
        [chose("a"), chose("b"), calling()],
        [chose("a"), calling(function="g")],
        [chose("a"), calling(), calling("chosen before the log begins")],
        [chose("a", None), calling(None)],
    ],
    ids=["shared trace", "other function", "reused address", "no trace"],
)
def test_a_fetchers_error_that_may_be_of_another_tenant_is_left_out(before):
    assert errors_in(*before, RETRYING) == {}


def test_a_limit_of_concurrency_is_known_by_the_functions_uid_and_has_its_time():
    uid = "d0b34a52-ee65-4f4a-9088-fcd2b7d015d8"
    text = f" - function '{uid}_1139_1' concurrency '1' limit reached."
    log = [error(text, ts="1970-01-01T00:01:00.000Z"), error(f"a runtime says{text}", function_name="f")]
    assert last_errors("\n".join(log).encode()) == {limit_key(uid): (text, 60)}


def test_the_hint_about_the_key_is_kept_only_where_the_key_may_be_at_fault():
    hint = 'specialize signed namespace-scoped for "a" (verify FISSION_FETCHER_KEY is mounted on the pod): '
    refused = "Invalid argument - error specializing function pod: no"
    assert (quotable(hint + refused), quotable(hint + "unauthorized")) == (refused, hint + "unauthorized")
