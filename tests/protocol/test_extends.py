"""`extends`: merging, paths that are relative to each file, errors, and stored protocols."""

import json
import pickle

import numpy as np
import pytest
import soundfile

from hearsim import InputError
from hearsim.protocol.fit.candidates import Candidates
from hearsim.protocol.protocol import load
from hearsim.protocol.reading.document import Document
from hearsim.protocol.reading.extends import read_protocol, stored_form
from hearsim.study.bundled import bundled, copy_here
from hearsim.study.experiment import Experiment
from hearsim.study.history import exported
from hearsim.study.run.command import run_id
from tests.examples import rows, small, write


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes `name=text or data` to name.yaml, where `__` in a name separates folders."""
    monkeypatch.chdir(tmp_path)

    def files(**contents):
        for name, content in contents.items():
            path = tmp_path / f"{name.replace('__', '/')}.yaml"
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path, content if isinstance(content, str) else json.dumps(content, indent=1))
        return path.relative_to(tmp_path)

    return files


def noise_file(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.random.default_rng(seed).uniform(-0.5, 0.5, 640), 16_000)


@pytest.mark.parametrize(
    ("base", "change", "merged"),
    [
        ("a: {b: 1, c: [1, 2]}", "a: {c: [3], d: 4}", "a: {b: 1, c: [3], d: 4}"),
        ("a: {kind: x, b: 1}", "a: {kind: x, c: 2}", "a: {kind: x, b: 1, c: 2}"),
        ("a: {kind: x, b: 1}", "a: {kind: y, c: 2}", "a: {kind: y, c: 2}"),
        ("a: {b: 1}", "a: {kind: y}", "a: {b: 1, kind: y}"),
        ("a: {b: 1, c: 2}", "a: {b: null, d: null}", "a: {c: 2, d: null}"),
        ("a: [{b: 1, c: 2}, 5]", "a: {0: {b: 3}}", "a: [{b: 3, c: 2}, 5]"),
        ("listeners: {a: {b: 1}}", "listeners:\n  a:\n  c:", "listeners: {a: {b: 1}, c: null}"),
        ("listeners: {1: {b: 1}}", "listeners: {'1': {c: 2}}", "listeners: {1: {b: 1, c: 2}}"),
        (
            "conditions: {a: {x: 1}, b: [1], kind: p}",
            "conditions: {a: {y: null}, b: {0: 2}, kind: q}",
            "conditions: {a: {y: null}, b: {0: 2}, kind: q}",
        ),
        (
            "listeners: {a: {audiogram: {500: 20}, ohc_share: 1}}",
            "listeners: {a: {audiogram: {4000: 50}}}",
            "listeners: {a: {audiogram: {4000: 50}, ohc_share: 1}}",
        ),
        (
            "presets: {p: {a: {b: 1}, a.c: 2, d: 3, e: 4}}",
            "presets: {p: {a: {f: 5}, d: null, g: null}}",
            "presets: {p: {a.c: 2, e: 4, a: {f: 5}, g: null}}",
        ),
    ],
)
def test_the_rules_of_merging(files, base, change, merged):
    top = files(base=base, merged=merged, top=f"extends: base.yaml\n{change}")
    assert repr(read_protocol(top).data) == repr(Document.read("merged.yaml").data)


def test_later_files_win_and_a_shared_base_undoes_nothing(files):
    top = files(
        base="{a: 0, b: 0, c: 0, listeners: {x: {}, y: {}}}",
        left="{extends: base.yaml, a: 1, b: 1, listeners: {x: null}}",
        right="{extends: ./base.yaml, b: 2, listeners: {x: null}}",
        top="extends: [left.yaml, right.yaml]",
    )
    assert read_protocol(top).data == {"a": 1, "b": 2, "c": 0, "listeners": {"y": {}}}


def test_presets_and_overrides_come_after_merging(files):
    files(lab__base=small(seed=1, presets={"p": {"seed": 3, "subjects": 2}}))
    top = {"extends": "lab/base.yaml", "seed": 2}
    assert [load(top, *more).outline.seed for more in ((), ("p",), ("p", ["seed=4"]))] == [2, 3, 4]
    with pytest.raises(InputError, match=r"--set extends=x.yaml: extends: cannot be set"):
        load(top, overrides=["extends=x.yaml"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: [lab/base.yaml,\n  gone.yaml]", r"^top.yaml:2: extends.1: there is no file"),
        ("extends: lab", "there is no file"),
        ("extends: {a: 1}", "^top.yaml:1: extends: expected the path"),
        ("extends: lab/loop.yaml", r"^lab/loop.yaml:1: .* top.yaml -> lab/loop.yaml -> top.yaml"),
        ("extends: lab/list.yaml", "lab/list.yaml must be a mapping"),
        ("extends: [lab/slip.yaml, lab/base.yaml]", "already included"),
        ("extends: lab/slip.yaml\nstimulus: {gap_ms: $gap_ms}", r"^lab/slip.yaml:3: .*not '1 ms';"),
        ("extends: lab/slip.yaml\nstimulus: {ramp_ms: -1}", r"^top.yaml:2: stimulus.ramp_ms"),
        ("extends: lab/base.yaml\nlisteners: {losy: null}", "^top.yaml:2: .*did you mean 'lossy'"),
        ("extends: lab/base.yaml\nprocedure: {track: {values: {2: 1}}}", "has 2 items"),
        ("extends: [lab/large.yaml, lab/larger.yaml]", "larger.yaml: .* too large"),
    ],
)
def test_errors_name_the_file_and_line(files, text, message):
    top = files(
        lab__base=small(),
        lab__loop="extends: ../top.yaml",
        lab__list="[1]",
        lab__slip="extends: base.yaml\nstimulus:\n  ramp_ms: 1 ms",
        lab__large="a: 1\n#" + "x" * 130_000,
        lab__larger="a: 1\n#" + "x" * 130_000,
        top=text,
    )
    with pytest.raises(InputError, match=message):
        load(top)


def with_files(tmp_path):
    """A protocol for the folder `lab`, with files of several sorts. `mine` has a namesake."""
    noise_file(tmp_path / "lab/a.wav", 1)
    noise_file(tmp_path / "lab/$b.wav", 2)
    noise_file(tmp_path / "mine/a.wav", 3)
    write(tmp_path / "lab/ears.csv", "id,500,4000\nann,10,20\n")
    write(tmp_path / "lab/people.csv", "listener,threshold_ms\nann,6\n")
    carrier = {"kind": "file", "path": "$sound", "level_db_spl": 60}
    return small(
        conditions={"sound": ["a.wav", "$$b.wav"]},
        stimulus=small()["stimulus"] | {"carrier": carrier},
        listeners={"one": {"audiogram": "ears.csv"}, "all": {"each": "ears.csv"}},
        analyses={"people": {"kind": "compare", "human": "people.csv"}},
        presets={"p": {"conditions.sound": {"theirs": "a.wav"}}},
    )


def test_a_variant_elsewhere_and_its_export_give_the_trials_of_the_base(files, run, tmp_path):
    top = files(lab__base=with_files(tmp_path), mine__top="{extends: ../lab/base.yaml, name: v}")
    results = run(top)
    assert set(results.trials.sound) == {"a.wav", "$$b.wav"}
    copy = files(mine__copy=exported(results.run, tmp_path / "results.duckdb"))
    assert "people.csv" in copy.read_text()
    assert "extends" not in copy.read_text()
    assert run_id(Experiment(load(copy))) == results.run
    assert rows(run("lab/base.yaml", db="other.duckdb").trials) == rows(results.trials)


def test_one_name_can_mean_a_file_in_each_folder(files, tmp_path):
    top = files(lab__base=with_files(tmp_path), mine__top="extends: ../lab/base.yaml")
    cells = load(top, "p", ["conditions.sound.mine=a.wav"]).cells
    paths = {c.columns["sound"]: c.design.at(1).target.carrier.path.path.resolve() for c in cells}
    assert paths == {"theirs": tmp_path / "lab/a.wav", "mine": tmp_path / "mine/a.wav"}


def test_a_worker_and_a_fit_find_an_inherited_file(files, tmp_path):
    fit = {"free": {"listeners.one.fibre_loss": [0, 0.5]}, "human": "people.csv"}
    base = with_files(tmp_path) | {"fit": fit}
    protocol = load(files(lab__base=base, mine__top="extends: ../lab/base.yaml"))
    assert protocol.fit.human.read(protocol.document.folder).rows.threshold.tolist() == [6]
    template = Candidates(protocol, protocol.fit).at((0.2,)).cells[0].design.target
    on_worker = pickle.loads(pickle.dumps(template))
    assert on_worker.at(1).carrier.path.path.resolve() == tmp_path / "lab/a.wav"


@pytest.mark.parametrize(
    "corpus", [{"folder": "words", "pattern": "{class}/{take}.wav"}, {"manifest": "words/list.csv"}]
)
def test_an_inherited_corpus_is_found(files, tmp_path, corpus):
    names = [f"{label}/{take}.wav" for label in "ab" for take in range(4)]
    for seed, name in enumerate(names):
        noise_file(tmp_path / "lab/words" / name, seed)
    write(
        tmp_path / "lab/words/list.csv",
        "file,class,take\n" + "".join(f"{n},{n[0]},{n[2]}\n" for n in names),
    )
    base = small(
        conditions=None,
        thresholds=None,
        stimulus={"kind": "item", "level_db_spl": 60},
        observers={"svm": {"kind": "svm"}},
        procedure={
            "kind": "classification",
            "corpus": corpus,
            "label": "class",
            "split": {"by": "take", "test": 2},
        },
    )
    protocol = load(files(lab__base=base, top="extends: lab/base.yaml"))
    copy = load(files(copy=stored_form(protocol.document.data)))
    assert list(protocol.cells[0].design.procedure.classes) == ["a", "b"]
    assert Experiment(copy).keys == Experiment(protocol).keys


def test_a_variant_cannot_take_the_views_of_its_base(files, run):
    run(files(base=small()))
    with pytest.raises(InputError, match=r"^top.yaml inherits its name from base.yaml:2"):
        run(files(top="{extends: base.yaml, seed: 2}"))


@pytest.mark.parametrize(
    "name", [n for n, path in bundled().items() if "\nextends" in path.read_text()]
)
def test_a_copy_of_a_bundled_protocol_is_whole(name, files):
    copy, original = copy_here(name), bundled()[name]
    assert Document.read(copy).data == read_protocol(original).data
    assert copy.read_text().partition("\n")[0] == original.read_text().partition("\n")[0]
