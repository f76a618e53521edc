"""Plays every scenario, writes its recording, and compares the running nsdash with Fission's answers."""

from concurrent.futures import ThreadPoolExecutor

from tests.conformance import recording, scenario
from tests.conformance.recorder import Recorder


def test_nsdash_agrees_with_fission_in_every_scenario(lab, mode):
    scenarios = [each for each in scenario.load_all() if mode in each.modes]
    values = {
        "additionalFissionNamespaces": [each.name for each in scenarios if mode in each.listed],
        "storagesvc.archivePruner.interval": 1,  # Minutes.
    }
    namespaces = [name for each in scenarios for name in each.namespaces]
    # Side by side, since several wait for something that Fission does once a minute.
    with lab(mode, values, namespaces) as (site, app), ThreadPoolExecutor(6) as pool:
        played = list(pool.map(lambda each: Recorder(site, app, each).play(), scenarios))

    folder = recording.FOLDER / f"{site.release.version}-{mode}"
    for old in folder.glob("*.jsonl"):
        old.unlink()
    for each, recorder in zip(scenarios, played, strict=True):
        recording.write(folder / f"{each.name}.jsonl", recorder.moments)
    found = [text for recorder in played for text in recorder.disagreements]
    assert not found, "\n".join(found)
