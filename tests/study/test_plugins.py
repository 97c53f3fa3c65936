import json
from importlib import import_module

import pytest

import hearsim
from hearsim import InputError
from hearsim.base.errors import RunFailed
from hearsim.engine.executors.local import OwnProcess
from tests.examples import rows, small, write

PLUGIN = """
    from typing import Literal
    from hearsim.observers import ScoringObserver

    class Dip(ScoringObserver):
        kind: Literal["dip"] = "dip"
        trouble: str = ""

        def score(self, response, memory):
            if self.trouble == "raise":
                raise KeyError("no such thing")
            return float("nan") if self.trouble else -response.counts.sum(axis=(0, 1))[15:25].min()
"""


def with_dip(**others):
    return small(observers=small()["observers"] | {"dip": {"kind": "dip"}} | others)


def test_editing_a_plugin_invalidates_exactly_its_own_results(run, tmp_path):
    first = run(with_dip(), plugin=write(tmp_path / "dip.py", PLUGIN))
    edited = run(with_dip(), plugin=write(tmp_path / "dip.py", PLUGIN.replace("15:25", "5:15")))
    restored = run(with_dip(), plugin=write(tmp_path / "dip.py", PLUGIN))
    assert (first.new_trials, edited.new_trials, restored.new_trials) == (64, 32, 0)
    assert rows(edited.trials, observer="n") == rows(first.trials, observer="n")
    assert rows(edited.trials, observer="dip") != rows(first.trials, observer="dip")


def test_workers_know_the_plugin(run, tmp_path):
    plugin = write(tmp_path / "dip.py", PLUGIN)
    parallel = run(with_dip(), plugin=plugin, workers=2, db=tmp_path / "two.duckdb")
    assert rows(parallel.trials) == rows(run(with_dip(), plugin=plugin).trials)


def test_an_installed_plugin_is_found_through_its_entry_point(tmp_path, cli, monkeypatch):
    write(tmp_path / "lab_observers.py", PLUGIN)
    (info := tmp_path / "lab-1.0.dist-info").mkdir()
    write(info / "METADATA", "Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    write(info / "entry_points.txt", "[hearsim.plugins]\nlab = lab_observers\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    write(tmp_path / "p.yaml", json.dumps(with_dip()))
    assert "64 new trials" in cli("run", "p.yaml", "--workers", "2").stdout


@pytest.mark.parametrize(("trouble", "cause"), [("raise", "no such thing"), ("nan", "nan")])
def test_a_failing_cell_is_named_and_the_others_finish(run, tmp_path, trouble, cause):
    plugin = write(tmp_path / "dip.py", PLUGIN)
    with pytest.raises(RunFailed, match=f"listener = normal, observer = bad, .* = 40: .*{cause}"):
        run(with_dip(bad={"kind": "dip", "trouble": trouble}), plugin=plugin)
    thresholds = hearsim.sql("FROM small.thresholds", db=tmp_path / "results.duckdb")
    assert ((thresholds.status == "failed") == (thresholds.observer == "bad")).all()
    assert run(with_dip(), plugin=plugin).new_trials == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1\nimport nothing_here", r"dip\.py:2: ModuleNotFoundError"),
        ("x = 1\n\ndef", r"dip\.py:3: SyntaxError"),
        (PLUGIN.replace('"dip"', '"neurometric"'), "'neurometric' already"),
    ],
    ids=["import", "syntax", "taken"],
)
def test_a_broken_plugin_is_reported_with_its_line(run, tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        run(small(), plugin=write(tmp_path / "dip.py", text))


def test_comments_in_a_plugin_run_nothing_again(run, tmp_path):
    run(with_dip(), plugin=write(tmp_path / "dip.py", PLUGIN))
    commented = PLUGIN.replace('= "dip"', '= "dip"  # the kind\n        """A docstring."""')
    assert run(with_dip(), plugin=write(tmp_path / "dip.py", commented)).new_trials == 0


HELPED = """
    from typing import Literal
    from hearsim.observers import ScoringObserver
    from {name} import outer

    class Dip(ScoringObserver):
        kind: Literal["dip"] = "dip"

        def score(self, response, memory):
            return outer.score(response)
"""
OUTER = """
    def score(response):
        from .inner import VALUE
        return VALUE
"""


@pytest.fixture
def helped(tmp_path, monkeypatch):
    """A plugin whose score is a number in a package's module, and a function that edits it."""
    name = f"helpers_{abs(hash(tmp_path))}"
    (tmp_path / name).mkdir()
    write(tmp_path / name / "__init__.py", "")
    write(tmp_path / name / "outer.py", OUTER)
    write(inner := tmp_path / name / "inner.py", "VALUE = 1.0")
    monkeypatch.syspath_prepend(tmp_path)
    plugin = write(tmp_path / "dip.py", HELPED.format(name=name))
    return plugin, name, lambda value: write(inner, f"VALUE = {value}")


def scores(results):
    return {each for row in results.trials.query("observer == 'dip'").evidence for each in row}


@pytest.mark.parametrize("workers", [1, 2])
def test_editing_a_module_that_a_plugin_imports_runs_the_new_code(run, helped, workers):
    plugin, _, edit = helped
    seen = []
    for value in (1.0, 2.0, 1.0):
        edit(value)
        results = run(with_dip(), plugin=plugin, workers=workers)
        seen.append((results.new_trials, scores(results)))
    assert seen == [(64, {1.0}), (32, {2.0}), (0, {1.0})]


def test_a_module_that_was_imported_and_then_edited_is_loaded_again(run, helped):
    plugin, name, edit = helped
    import_module(f"{name}.inner")
    edit(2.0)
    assert scores(run(with_dip(), plugin=plugin)) == {2.0}


def test_a_run_goes_on_with_the_modules_that_it_read_at_the_start(run, helped, monkeypatch):
    plugin, _, edit = helped
    submit = OwnProcess.submit
    monkeypatch.setattr(OwnProcess, "submit", lambda *given: edit(2.0) and submit(*given))
    assert scores(run(with_dip(), plugin=plugin)) == {1.0}
