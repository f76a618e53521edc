import pytest

from controller.basics.errors import StartupError
from controller.config import Config
from controller.config.environment import Environment
from controller.config.selector import Selector


def read(**variables):
    return Config.read(Environment(variables))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("30", 30),
        ("30s", 30),
        (" 2M ", 120),
        ("1h30m", 5400),
        ("1.5 min", 90),
        ("500ms", 0.5),
        ("0", 0),
        ('"45s"', 45),
        ("", 30),
    ],
)
def test_durations_as_people_type_them(text, seconds):
    assert read(NSDASH_REMOVAL_GRACE=text).removal_grace == seconds


@pytest.mark.parametrize("text", ["TrackOnly", "track_only", "TRACK-ONLY"])
def test_strategies_as_people_type_them(text):
    assert read(NSDASH_REMOVAL_STRATEGY=text).removal_strategy == "track-only"


def test_lists_may_have_spaces_and_stray_commas():
    assert read(FISSION_RESOURCE_NAMESPACES="a, b,,a,", FISSION_DEFAULT_NAMESPACE="c").listed == {
        "a",
        "b",
        "c",
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *[("NSDASH_REMOVAL_GRACE", text) for text in ("-1", "nan", "inf", "1e9", "5x", "1m30", "1,5", "9" * 30)],
        ("NSDASH_RECONCILE_INTERVAL", "0"),
        ("NSDASH_REMOVAL_HOLD", "2.5"),
        ("NSDASH_REMOVAL_STRATEGY", "delete"),
        ("NSDASH_FISSION_MODE", "fork"),
        ("NSDASH_SELECTOR", ","),
        ("NSDASH_SELECTOR", "a: b"),
        ("FISSION_RESOURCE_NAMESPACES", "Team-A"),
        ("NSDASH_STORAGESVC_URL", "storagesvc.fission"),
        ("NSDASH_API_CONCURRENCY", "0"),
    ],
)
def test_anything_else_names_the_variable(name, text):
    with pytest.raises(StartupError, match=f"^{name}="):
        read(**{name: text})


@pytest.mark.parametrize("content", [b"key\n", b"key\r\n", b"\xef\xbb\xbfkey", "key\r\n".encode("utf-16")])
def test_secret_files_as_editors_save_them(tmp_path, content):
    (tmp_path / "key").write_bytes(content)
    assert Environment({"KEY_FILE": str(tmp_path / "key")}).secret("KEY") == "key"


@pytest.mark.parametrize(
    "variables", [{"KEY_FILE": "/nonexistent"}, {"KEY_FILE": "/dev/null"}, {"KEY": "a", "KEY_FILE": "b"}]
)
def test_an_unusable_secret_file_is_named(variables):
    with pytest.raises(StartupError, match="KEY_FILE"):
        Environment(variables).secret("KEY")


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ("a=1", True),
        ("a==2", False),
        ("a!=2", True),
        ("z!=1", True),
        ("a", True),
        ("!a", False),
        ("a in (1, 2),b=", True),
        ("a notin (1)", False),
    ],
)
def test_selectors_match_as_in_kubernetes(selector, matches):
    assert Selector.parse(selector).matches({"a": "1", "b": ""}) == matches


def test_respelling_a_selector_is_not_a_change():
    assert str(Selector.parse("b in (x), a == 1")) == str(Selector.parse("a=1,b=x"))


@pytest.mark.parametrize(
    ("name", "function", "builder", "homes"),
    [
        ("default", "fn", "", ("fn", "default")),
        ("default", "", "b", ("default", "b")),
        ("default", "fn", "b", ("fn", "b")),
        ("team", "fn", "b", ("team", "team")),
    ],
)
def test_rule_03_each_home_comes_from_the_base_namespace(name, function, builder, homes):
    config = Config(function_namespace=function, builder_namespace=builder, default_namespace="team")
    assert (config.function_namespace_of(name), config.builder_namespace_of(name)) == homes
