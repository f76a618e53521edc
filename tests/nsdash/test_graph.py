"""The picture of a tenant's triggers, functions, packages and environments."""

import random
import re
from itertools import combinations

from controller.sandbox import fission
from nsdash.pages import graph
from nsdash.reading.function_chains import Chain, Node
from nsdash.reading.trigger_states import DisplayState


def nodes(client, query=""):
    page = client.get(f"/namespaces/hidden-tenant/?{query}").text
    return {part: tone for tone, part in re.findall(r'class="node (\w+)" data-part="([^"]+)"', page)}


def test_each_part_has_its_own_state_and_what_is_missing_is_drawn(as_user, fleet):
    fleet.add(
        fission.trigger("hidden-tenant", "lost", "/lost", "absent"),
        fission.function("hidden-tenant", "bare", "no-env", "no-pkg"),
    )
    fleet.dispatch()
    assert nodes(as_user("viewer")) == {
        "HTTPTrigger/t": "bad",
        "Function/f": "bad",
        "Package/pkg": "bad",
        "Environment/env": "good",
        "HTTPTrigger/lost": "bad",
        "Function/absent": "bad",
        "Function/bare": "bad",
        "Package/no-pkg": "bad",
        "Environment/no-env": "bad",
    }


def test_among_500_functions_the_broken_one_comes_first_and_any_can_be_found(as_user, fleet):
    fleet.add(fission.package("hidden-tenant", "good", "env"))
    fleet.add(*(fission.function("hidden-tenant", f"a-{number:03}", "env", "good") for number in range(500)))
    fleet.dispatch()
    client = as_user("viewer")

    def functions(query=""):
        return [part.removeprefix("Function/") for part in nodes(client, query) if part.startswith("Function/")]

    assert functions()[:2] == ["f", "a-000"] and len(functions()) == 15
    assert functions("q=A-499") == ["a-499"]
    assert functions("q=package/pkg") == functions("problems=1") == functions("q=/shared") == ["f"]
    assert functions("page=34")[-1] == "a-499"


def test_boxes_never_overlap_and_every_function_is_drawn():
    chance, look = random.Random(1), DisplayState("ok", "ok")

    def part(kind, among):
        return Node(kind, "long-name" * (number := chance.randrange(among)) + str(number), look)

    for _ in range(200):
        chains = [
            Chain(
                Node("Function", str(number), look),
                [part("HTTPTrigger", 30) for _ in range(chance.randrange(8))],
                *chance.choice([(), (part("Package", 5), part("Environment", 3))]),
            )
            for number in range(chance.randrange(1, 16))
        ]
        picture = graph.draw(chains)
        boxes = list(picture.boxes.values())
        assert {box.node for box in boxes} >= {chain.function for chain in chains}
        assert all(a.x != b.x or a.y + a.height < b.y or b.y + b.height < a.y for a, b in combinations(boxes, 2))
        assert all(box.y + box.height <= picture.height for box in boxes)


def test_a_label_is_wrapped_and_never_cut():
    chance = random.Random(2)
    for _ in range(300):
        name = "".join(chance.choices("abc-./", weights=(9, 9, 9, 1, 1, 1), k=chance.randrange(1, 254)))
        lines = [each.text for each in graph.Box(Node("Function", name, DisplayState("ok", "")), 0, 0).lines]
        assert "".join(lines) == name and max(map(len, lines)) <= graph.LETTERS
