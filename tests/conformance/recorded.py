"""Every recorded moment, by a name such as `1.27.0-dynamic/poolmgr/0`."""

from tests.conformance import recording, scenario

SCENARIOS = {each.name: each for each in scenario.load_all()}
RECORDINGS = {f"{path.parent.name}/{path.stem}": recording.read(path) for path in recording.FOLDER.glob("*/*.jsonl")}
MOMENTS = {f"{name}/{number}": each for name in sorted(RECORDINGS) for number, each in enumerate(RECORDINGS[name])}


def step_of(name):
    _, played, number = name.split("/")
    return SCENARIOS[played].steps[int(number)]
