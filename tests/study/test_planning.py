"""`hearsim plan` says why something has to be computed, and `hearsim cache` shows what has been."""

import re

import numpy as np
import soundfile

from hearsim.cli import main
from hearsim.engine.cache.cache import Cache
from hearsim.study.planning import plan
from tests.examples import small, write
from tests.faults import PLUGIN

MEMORY = "observer's memory"


def test_a_plan_names_what_has_changed_since_the_last_run(lab):
    def reasons(**overrides):
        changes = {key.replace("__", "."): value for key, value in overrides.items()}
        return plan(lab.spec, set=changes, plugin=lab.plugin, db=lab.db).reasons

    def record(seed):
        samples = np.random.default_rng(seed).uniform(-0.5, 0.5, 640)
        soundfile.write(lab.folder / "a.wav", samples, 16_000)

    record(0)
    carrier = {"kind": "file", "path": "a.wav", "level_db_spl": "$level_db_spl"}
    stimulus = small()["stimulus"] | {"carrier": carrier}
    lab.protocol(stimulus=stimulus, observers={"pupil": lab.observer("pupil")})
    assert "no earlier run" in reasons()[MEMORY]
    lab.run()
    assert reasons() == {}
    assert reasons(observers__pupil__bin_ms=2)[MEMORY] == "observer.bin_ms is 2 (was 1)"
    assert reasons(observers__pupil__lapse_rate=0.1) == {
        "trials": "observer.lapse_rate is 0.1 (was 0)"
    }
    assert reasons(conditions__level_db_spl=[60, 70])[MEMORY] == (
        "stimulus.carrier.level_db_spl is 70 (was 60)"
    )
    assert reasons(seed=2)[MEMORY] == "seed is 2 (was 1)"
    assert reasons(subjects=2)[MEMORY] == "there are new subjects"
    assert "fewer trials" in reasons(procedure__track__trials=9)["trials"]
    record(1)
    assert reasons()[MEMORY] == f"{lab.folder / 'a.wav'} has changed"
    record(0)
    write(lab.plugin, PLUGIN + "    EDITED = 1")
    assert reasons()[MEMORY] == "the code of pupil has changed"
    write(lab.plugin, PLUGIN)
    for path in lab.folder.glob("cache/learned/*/*.arrays"):
        if "weights" in Cache.at(lab.folder / "cache").get("learned", path.stem):
            path.unlink()
    assert "evicted" in reasons(procedure__track__trials=9)[MEMORY]


def test_the_cache_is_shown_and_cleared_by_shelf(run, capsys):
    def entries(*arguments):
        assert main(["cache", *arguments]) == 0
        return dict(re.findall(r"(\w+) +(\d+) entries", capsys.readouterr().out))

    run(small())
    before = entries()
    assert before["responses"] == str(32 * 2)  # trials by intervals
    entries("clear", "responses")
    assert entries() == before | {"responses": "0"}
    assert set(entries("clear").values()) == {"0"}
    assert main(["cache", "clear", "response"]) == 2
