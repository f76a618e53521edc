"""Files as people write them."""

import json
import random

import pytest
import yaml

from controller.sandbox import fission
from controller.specs import files
from controller.specs.parsing import Unreadable

TRIGGER, FUNCTION = fission.trigger("a", "t", "/é😀", "f"), fission.function("a", "f", "e", "p")
BOTH = yaml.safe_dump_all([TRIGGER, FUNCTION])
SECOND = BOTH.splitlines().index("---") + 2
BARE = {name: TRIGGER[name] for name in ("metadata", "spec")}
TYPED_LIST = yaml.safe_dump({"apiVersion": "fission.io/v1", "kind": "HTTPTriggerList", "items": [BARE]})
DEPLOYMENT = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d}\n"


def read(tmp_path, content):
    (tmp_path / "spec.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return files.read([str(tmp_path)]).specs


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (BOTH, [1, SECOND]),
        (f"# a comment\n---\n{BOTH}---\n---\n", [3, SECOND + 2]),
        (BOTH.replace("\n", "\r\n").encode("utf-8-sig"), [1, SECOND]),
        (BOTH.encode("utf-16"), [1, SECOND]),
        (BOTH.replace("---", "\ufeff---"), [1, SECOND]),
        (f"{json.dumps(TRIGGER)}\n\n{json.dumps(FUNCTION)}", [1, 3]),
        (f"[\n\t{json.dumps(TRIGGER, ensure_ascii=False)},\n\t{json.dumps(FUNCTION)}\n]", [2, 3]),
        (f'{{"kind":"List","items":[\n{json.dumps(TRIGGER)},\n{json.dumps(FUNCTION)}]}}', [2, 3]),
        (f"kind: List\nitems:\n- {yaml.safe_dump(TRIGGER, default_flow_style=True, width=999)}- {FUNCTION}", [3, 4]),
        (f"apiVersion: kubeless.io/v1\nkind: HTTPTrigger\n---\n{BOTH}", [4, SECOND + 3]),
        (f"apiVersion: pkg.crossplane.io/v1\nkind: Function\n---\n{BOTH}---\njust text", [4, SECOND + 3]),
        (f"{TYPED_LIST}---\n{yaml.safe_dump(FUNCTION)}", [3, TYPED_LIST.count("\n") + 2]),
    ],
    ids=[
        "plain",
        "empty",
        "windows",
        "utf-16",
        "joined",
        "stream",
        "tabs",
        "json-list",
        "list",
        "namesake",
        "others",
        "typed",
    ],
)
def test_each_form_gives_the_same_objects_with_their_own_lines(tmp_path, content, lines):
    specs = read(tmp_path, content)
    assert [(each.manifest["spec"], each.line) for each in specs] == list(
        zip([TRIGGER["spec"], FUNCTION["spec"]], lines, strict=True)
    )


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (BOMB, r"spec.yaml:6: .* over 500,000 values"),
        ("a: &a [*a]", "over 500,000 values"),
        ("[" * 100_000, "depth|over 100 levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200)), "over 100 levels"),
        (b"#" * (files.LARGEST_INPUT + 1), "over 16 MiB"),
        ("a: 1\nb: [\nc: 2\nd: 3", r"spec.yaml:4: this is not YAML"),
        (b"a: 1\nb: caf\xe9", "spec.yaml:2: this is not UTF-8"),
        ("a: \x00", "not YAML"),
        ("a: !!python/object/apply:os.getcwd []", "not YAML"),
        ("a: !!int x", "not YAML"),
        ("", "No object of Kubernetes"),
        (BOTH.replace("kind: HTTPTrigger", "kind: HttpTrigger"), "spec.yaml:1: Fission has no kind HttpTrigger"),
        (BOTH.replace("fission.io/v1", "fission.io/v2"), "no kind HTTPTrigger in apiVersion fission.io/v2"),
        (BOTH.replace("---\n", ""), f"spec.yaml:{SECOND - 1}: apiVersion is given twice"),
        (yaml.safe_dump(TRIGGER) + DEPLOYMENT, "apiVersion is given twice"),
        (TYPED_LIST * 2, "apiVersion is given twice"),
        (
            yaml.safe_dump({"kind": "List", "items": [TRIGGER, FUNCTION]}).replace("\n- ", "\n  ").replace(" ", "-", 1),
            "twice",
        ),
        ('{"kind": "HTTPTrigger", "kind": "Deployment"}', "kind is given twice"),
        (BOTH.replace("fission.io/v1", "fision.io/v1"), "spec.yaml:1: .* in apiVersion fision.io/v1"),
        (yaml.safe_dump(FUNCTION).replace("fission.io/v1", "fision.io/v1"), "no kind Function"),
        (yaml.safe_dump(FUNCTION).replace("fission.io/v1", "v1"), "no kind Function in apiVersion v1"),
        (yaml.safe_dump(TRIGGER).replace("fission.io/v1", "apps/v1"), "no kind HTTPTrigger in apiVersion apps/v1"),
        (yaml.safe_dump(FUNCTION).replace("apiVersion: fission.io/v1\n", ""), "in apiVersion none"),
        (yaml.safe_dump(FUNCTION).replace("kind: Function\n", ""), "object without a kind"),
        (BOTH.replace("kind:", "Kind:"), "spec.yaml:1: Kubernetes does not know Kind. Write kind"),
        (BOTH.replace("apiVersion:", "apiversion:"), "does not know apiversion"),
        (TYPED_LIST.replace("items:", "Items:"), "does not know Items"),
        ("apiVersion: nsdash.io/v1\nkind: TenantProfile", "Use nsdash.io/v1alpha1"),
    ],
    ids=range(28),
)
def test_what_cannot_be_read_is_refused_with_its_place(tmp_path, content, words):
    with pytest.raises(Unreadable, match=words):
        read(tmp_path, content)


def test_a_folder_is_read_as_fission_reads_it(tmp_path):
    (tmp_path / "deeper").mkdir()
    (tmp_path / ".git").mkdir()
    for name in ("README", "old.yaml", ".git/x.yaml", "deeper/skipped.yml"):
        (tmp_path / name).write_text("{{ not: [yaml")
    (tmp_path / ".specignore").write_text("# no longer used\r\nold.yaml\r\nskipped.*\r\n")
    (tmp_path / "deeper" / "A.YML").write_text(BOTH)
    (tmp_path / "upload.yaml").write_text("kind: ArchiveUploadSpec\nname: code\ninclude: ['*.py']")
    specs = files.read([str(tmp_path), str(tmp_path / "upload.yaml")]).specs
    assert [each.title for each in specs] == ["ArchiveUploadSpec/code", "HTTPTrigger/t", "Function/f"]


def test_a_file_whose_name_is_not_utf_8_is_read(tmp_path):
    (tmp_path / "caf\udce9.yaml").write_text(BOTH)
    assert [each.title for each in files.read([str(tmp_path)]).specs] == ["HTTPTrigger/t", "Function/f"]


def test_no_code_or_credential_leaves_the_machine(tmp_path):
    function = fission.function("a", "f", "", "", "container")
    function["spec"]["podspec"] = {"containers": [{"env": [{"value": "hunter2"}], "args": ["hunter2"]}]}
    function["metadata"]["annotations"] = {"a": "hunter2"}
    inline = fission.package("a", "p", "e", log="hunter2")
    inline["spec"]["deployment"]["literal"] = "hunter2"
    secret = fission.manifest("v1", "Secret", "s") | {"stringData": {"a": "hunter2"}}
    signed = fission.package("a", "q", "e", url="https://store.test/q.zip?signature=hunter2")
    specs = read(tmp_path, json.dumps([function, inline, secret, signed]))
    assert len(specs) == 4 and "hunter2" not in str([each.manifest for each in specs])
    capitalised = json.dumps([function, inline, signed])
    for name in ("env", "args", "literal", "url"):
        capitalised = capitalised.replace(f'"{name}":', f'"{name.title()}":')
    assert "hunter2" not in str([each.manifest for each in read(tmp_path, capitalised)])


def test_damaged_files_are_read_as_json_or_refused(tmp_path):
    chance, outcomes = random.Random(1), set()
    for _ in range(300):
        text = list(BOTH)
        for _ in range(3):
            text[chance.randrange(len(text))] = chance.choice([*"[]{}:-&*!|>'\"?\t\n", "2001-01-01", ".inf", "<<: "])
        try:
            outcomes.add(bool(json.dumps([each.manifest for each in read(tmp_path, "".join(text))], allow_nan=False)))
        except Unreadable:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_linked_folders_are_read_once_even_in_a_circle(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "a.yaml").write_text(BOTH)
    (tmp_path / "prod").mkdir()
    (tmp_path / "prod" / "base").symlink_to("../base")
    (tmp_path / "prod" / "again").symlink_to("../base")
    (tmp_path / "base" / "back").symlink_to("../prod")
    assert [each.title for each in files.read([str(tmp_path / "prod")]).specs] == ["HTTPTrigger/t", "Function/f"]


def test_all_that_is_not_judged_is_named(tmp_path):
    (tmp_path / "all.yaml").write_text(f"{DEPLOYMENT}---\n{DEPLOYMENT}---\nreplicas: 3\n---\n../a/link/on/windows.yaml")
    (tmp_path / "route.yaml.txt").write_text(BOTH)
    (tmp_path / "gone").symlink_to("nowhere")
    found = files.read([str(tmp_path)])
    kinds, documents, unread = (each.message for each in found.passed_over)
    assert found.specs == [] and "Deployment (2)" in kinds
    assert "all.yaml:9" in documents and "all.yaml:11" in documents
    assert "route.yaml.txt" in unread and "gone" in unread


def test_no_damage_makes_an_object_vanish_in_silence(tmp_path):
    """Whatever is done to a file's lines, each `kind` line that is left is an object, is named, or is an error."""
    chance, outcomes = random.Random(2), set()
    for _ in range(400):
        lines = yaml.safe_dump_all([TRIGGER, FUNCTION, fission.environment("a", "e")]).splitlines()
        place = chance.choice([n for n, line in enumerate(lines) if not line.startswith(" ")])
        line, cut = lines[place], chance.randrange(len(lines[place]))
        lines[place] = chance.choice(["", line.title(), line.lower(), line.upper(), line[:cut] + line[cut + 1 :]])
        try:
            specs = read(tmp_path, "\n".join(lines))
        except Unreadable:
            outcomes.add("refused")
            continue
        named = files.read([str(tmp_path)]).passed_over
        assert len(specs) == 3 or named, lines[place]
        outcomes.add("read")
    assert outcomes == {"refused", "read"}
