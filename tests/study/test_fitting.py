"""`hearsim fit`, on listeners whose hidden values are known."""

import copy
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import hearsim
from hearsim.cli import main
from hearsim.store.database import Database
from hearsim.store.queries import list_runs
from hearsim.study import history, planning
from hearsim.study.experiment import Experiment, checked
from hearsim.study.fit.plan import FitPlan
from hearsim.study.reporting import report
from hearsim.study.run import lifecycle
from tests.examples import small, write

THRESHOLD = "observers.o.threshold"
TEXT = """
    name: tones
    conditions: {frequency_hz: [500, 1000, 2000]}
    stimulus: {kind: tone, frequency_hz: $frequency_hz, duration_ms: 9, level_db_spl: $level_db_spl}
    observers:
      o: {kind: simulated, threshold: 0, spread: 2}
    procedure:
      kind: nafc
      variable: level_db_spl
      reference: {level_db_spl: off}
      track: {kind: constant, values: [0, 6, 12, 18, 24, 30], trials: 25}
    thresholds:
      rule: {kind: psychometric, p_correct: 0.75}
    fit:
      human: people.csv
      evaluations: 10
      free:
        observers.o.threshold: [-20, 50]
"""


@pytest.fixture
def spec(tmp_path):
    """The simulated observer is at 75 % at its `threshold`, so these people have 17."""
    people(tmp_path, 17, 17, 17)
    return write(tmp_path / "tones.yaml", TEXT)


@pytest.fixture
def fit(tmp_path):
    def fit(spec, **options):
        defaults = {"db": tmp_path / "results.duckdb", "workers": 1, "progress": False}
        return hearsim.fit(spec, **defaults | {"report": False} | options)

    return fit


def people(folder, *thresholds):
    rows = {"frequency_hz": [500, 1000, 2000], "threshold_db_spl": thresholds, "sd": 1}
    pd.DataFrame(rows).to_csv(folder / "people.csv", index=False)


def plan(spec, changes=()):
    return FitPlan.of(Experiment(checked(spec, None, changes, ())), Database.at("none.duckdb"))


def test_a_fit_from_the_command_line_to_its_deletion(spec, tmp_path, run, fit, capsys):
    db = tmp_path / "results.duckdb"
    own = run(spec)
    assert not main(["fit", str(spec), "--db", str(db), "--workers", "1"])
    command = shlex.split(capsys.readouterr().out.splitlines()[-1])

    found = fit(spec, report=True)
    (row,) = found.parameters.itertuples()
    assert found.new_trials == 0
    assert (row.parameter, row.status, row.at_bound) == ("o_threshold", "ok", False)
    assert 12 < row.lower < 17 < row.upper < 22
    assert found.remarks.topic.tolist() == ["unsettled"]  # ten evaluations are too few
    assert found.points.role.tolist() == ["fitted", "held_out", "fitted"]
    held = found.points.iloc[1]
    assert found.summary.rmse[1] == pytest.approx(abs(held.model - held.human))

    # A candidate without a threshold counts as lying beyond the tested levels.
    lacking = found.evaluations.query("censored == 2")
    assert {-20, 50} <= set(lacking.o_threshold)
    assert (lacking.rmse > 30 - 17).all()

    stored = hearsim.sql("FROM tones__fit.thresholds", db)
    assert stored.evaluation.nunique() == len(found.evaluations) == 10
    assert stored.query("frequency_hz == 1000").o_threshold.tolist() == [row.value]
    assert list_runs(Database.at(db)).name.tolist() == ["tones", "tones (fit)"]
    pd.testing.assert_frame_equal(hearsim.sql("FROM tones.accuracy", db), own.accuracy)

    assert command[-2:] == ["--set", f"{THRESHOLD}={found.values[THRESHOLD]}"]
    again = run(spec, set=command[-1:])
    assert again.new_trials == 0
    assert again.thresholds.threshold.tolist() == pytest.approx(found.points.model.tolist())

    page = found.report.read_text("utf-8")
    assert 'id="surface"' in page
    assert "held out 1 more" in page
    assert report("tones__fit", db, tmp_path / "again.html")[0].read_text("utf-8") == page

    history.delete(found.run, db)
    kept = hearsim.sql("SELECT count(*) AS n FROM main.trials", db).n[0]
    assert kept == len(own.trials) + len(again.trials)


def test_a_stopped_fit_goes_on_and_simulates_nothing_twice(spec, fit, tmp_path, monkeypatch):
    whole, simulate, made = fit(spec, db=tmp_path / "whole.duckdb"), lifecycle.simulate, []

    def stop_in_the_second_round(*arguments):
        made.append(simulate(*arguments))
        if len(made) == 2:
            raise KeyboardInterrupt
        return made[-1]

    monkeypatch.setattr(lifecycle, "simulate", stop_in_the_second_round)
    with pytest.raises(KeyboardInterrupt):
        fit(spec)
    (page,) = report("tones__fit", tmp_path / "results.duckdb", tmp_path / "half.html")
    assert "not finished" in page.read_text("utf-8")
    resumed = fit(spec)
    assert sum(made) == whole.new_trials == len(resumed.trials)
    pd.testing.assert_frame_equal(resumed.evaluations, whole.evaluations)


def test_people_out_of_the_model_s_reach_give_a_bad_fit_at_a_bound(spec, fit, tmp_path):
    people(tmp_path, 25, ">30", 25)
    found = fit(spec, set={f"fit.free.{THRESHOLD}": [5, 12], "fit.evaluations": 5})
    assert found.fits_badly
    assert found.values == {THRESHOLD: 12}
    assert {"at_bound", "none_held_out"} <= set(found.remarks.topic)


def test_no_response_needs_a_limit_and_then_counts(spec, tmp_path):
    people(tmp_path, 25, "NR", 25)
    with pytest.raises(hearsim.InputError, match=r"nor a limit for .*frequency_hz=1000"):
        plan(spec)
    targets = plan(spec, {"fit.human": {"file": "people.csv", "values": {"NR": ">30"}}}).targets
    assert (targets.human.tolist(), targets.side.tolist()) == ([25, 30, 25], [0, 1, 0])


def test_answers_at_chance_put_the_threshold_beyond_the_easiest_value(spec, tmp_path):
    right = {500: [10, 12, 17, 20], 1000: [11, 9, 12, 10], 2000: [9, 13, 18, 19]}
    rows = [(hz, 10 * at, 20, n) for hz, counts in right.items() for at, n in enumerate(counts)]
    columns = ["frequency_hz", "level_db_spl", "trials", "correct"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "people.csv", index=False)
    targets = plan(spec, {"fit.human": {"file": "people.csv", "task": "2afc"}}).targets
    assert (targets.human[1], targets.statuses) == (30, ["ok", "above_range", "ok"])


def test_a_threshold_out_of_range_counts_against_a_model_that_has_one(spec, fit, tmp_path):
    people(tmp_path, 12, ">40", 12)
    found = fit(spec, set={"fit.evaluations": 5})
    assert found.fits_badly
    assert found.points.human_status.tolist() == ["ok", "above_range", "ok"]
    assert found.evaluations.set_index("o_threshold").censored[50] == 2
    assert found.figures["points"]


def test_no_held_out_value_is_interpolated_from_a_fitted_one(spec):
    between = {"conditions.frequency_hz": [500, 700, 1000, 1400, 2000]}
    assert not plan(spec, between).held_out.any()
    one_between = {"conditions.frequency_hz": [500, 700, 1000, 2000]}
    assert not plan(spec, one_between).held_out[:3].any()
    for held in (700, 1000):
        with pytest.raises(hearsim.InputError, match=r"hold_out: .* shares a measurement"):
            plan(spec, between | {"fit.hold_out": {"frequency_hz": held}})


def test_a_condition_is_freed_through_its_label(spec):
    def freed(values, key):
        changes = {"conditions.t": values, THRESHOLD: "$t", "fit.free": {key: [0, 30]}}
        return plan(spec, changes).candidates.at((7.0,)).cells[0].design.at(0).observer.threshold

    assert freed({"own": 3}, "conditions.t.own") == 7
    with pytest.raises(hearsim.InputError, match="give the condition's value a label"):
        freed([3], "conditions.t.0")


def test_plan_checks_the_free_parameters_and_needs_no_data(spec, tmp_path):
    (tmp_path / "people.csv").unlink()
    assert planning.plan(spec, db=tmp_path / "none.duckdb").trials
    with pytest.raises(hearsim.InputError, match="did you mean 'spread'"):
        planning.plan(spec, set={"fit.free": {"observers.o.spred": [1, 2]}})


def test_proportions_give_the_internal_noise_of_signal_detection_theory(tmp_path, fit):
    """A matched filter on a tone in quiet has d' = the tone's norm over the noise's SD."""
    levels, noise = np.array([24, 30, 36, 42]), 0.005
    d_prime = 20e-6 * 10 ** (levels / 20) * np.sqrt(80) / noise
    rows = {"level_db_spl": levels, "p_correct": norm.cdf(d_prime / np.sqrt(2)), "trials": 400}
    pd.DataFrame(rows).to_csv(tmp_path / "people.csv", index=False)
    tone = {"frequency_hz": 1000, "duration_ms": 10, "ramp_ms": 0, "level_db_spl": "$level_db_spl"}
    key = "observers.t.internal_noise"
    spec = {
        "name": "quiet",
        "rate_hz": 8000,
        "stimulus": {"kind": "tone", **tone},
        "periphery": {"kind": "waveform"},
        "observers": {"t": {"kind": "template"}},
        "procedure": {
            "kind": "nafc",
            "variable": "level_db_spl",
            "reference": {"level_db_spl": "off"},
            "track": {"kind": "constant", "values": levels.tolist(), "trials": 80},
        },
        "fit": {
            "free": {key: {"from": 1e-4, "to": 1, "log": True}},
            "human": tmp_path / "people.csv",
            "source": "accuracy",
        },
    }
    (row,) = fit(spec).parameters.itertuples()
    assert noise / 2.5 < row.lower < noise < row.upper < noise * 2.5


def test_a_hidden_listener_with_another_seed_is_recovered(spec, run, fit, tmp_path):
    truth = {THRESHOLD: 13, "observers.o.spread": 4}
    shared = {"conditions.frequency_hz": [1000], "procedure.track.trials": 60}
    hidden = run(spec, set=shared | truth | {"seed": 99}).trials
    hidden[["level_db_spl", "correct"]].to_csv(tmp_path / "trials.csv", index=False)
    free = {THRESHOLD: [0, 30], "observers.o.spread": {"from": 0.5, "to": 30, "log": True}}
    section = {"free": free, "human": "trials.csv", "source": "accuracy", "hold_out": "none"}
    found = fit(spec, set=shared | {"fit": section})
    for row, value in zip(found.parameters.itertuples(), truth.values(), strict=True):
        assert row.lower < value < row.upper
    assert found.parameters.upper[0] - found.parameters.lower[0] < 12
    assert found.figures["surface"].axes[0].get_yscale() == "log"


def test_a_candidate_that_cannot_be_simulated_stops_the_fit(spec, fit, tmp_path, monkeypatch):
    def refuse(self, signal, value, seed):
        if self.threshold == 50:
            raise hearsim.InputError("too deaf")
        return [0.0] * len(signal)

    monkeypatch.setattr("hearsim.observers.simulated.Simulated.evidence", refuse)
    with pytest.raises(hearsim.InputError, match=r"o_threshold = 50.*too deaf"):
        fit(spec, set={"procedure.track.trials": 1})
    assert list_runs(Database.at(tmp_path / "results.duckdb")).status.tolist() == ["failed"]


def on_the_nerve(tmp_path, free, **more):
    (tmp_path / "gaps.csv").write_text("level_db_spl,threshold_ms\n40,4\n60,3\n")
    section = {"free": free, "human": tmp_path / "gaps.csv", "where": {"listener": "lossy"}}
    spec = small(fit=copy.deepcopy(section | more))
    spec["listeners"]["lossy"]["audiogram"] = "N2"
    spec["periphery"] |= {"channels": 16, "fibres": 3200}
    return spec


def test_fibre_losses_and_observer_noises_are_found_to_share_the_ear(tmp_path):
    keys = "listeners.lossy.fibre_loss", "listeners.lossy.ohc_share", "observers.n.internal_noise"
    made = plan(on_the_nerve(tmp_path, dict.fromkeys(keys, (0, 0.9))))
    assert made.shared.tolist() == [True, False, True]
    assert made.columns == ["fibre_loss", "ohc_share", "internal_noise"]
    assert made.targets.ratio


def test_a_count_takes_whole_values_and_one_value_can_fill_two_keys(tmp_path):
    both = {"from": 0, "to": 1, "sets": ["listeners.lossy.fibre_loss", "observers.n.lapse_rate"]}
    candidates = plan(
        on_the_nerve(tmp_path, {"periphery.fibres": [500, 900], "x": both})
    ).candidates
    design = candidates.at(candidates.values([0.3333, 0.25])).cells[-1].design.at(1)
    assert design.pathway.periphery.fibres == 633
    assert design.pathway.listener.fibre_loss == design.observer.lapse_rate == 0.25


@pytest.mark.parametrize(
    ("free", "more", "message"),
    [
        ({"listeners.lossy.fibre_loss": [0, 2]}, {}, r"fibre_loss\.to: cannot be 2: .* equal to 1"),
        ({"listeners.lossy.fiber_loss": [0, 1]}, {}, "did you mean 'fibre_loss'"),
        ({"listeners.losy.fibre_loss": [0, 1]}, {}, "did you mean 'lossy'"),
        ({"listeners.other.fibre_loss": [0, 1]}, {}, "changes which cells there are"),
        ({"listeners.normal.fibre_loss": [0, 1]}, {}, "changes no trial among the cells"),
        ({"stimulus.carrier.level_db_spl": [0, 9]}, {}, r"is \$level_db_spl"),
        ({"periphery.low_hz": [200, 7000], "periphery.high_hz": [3000, 9000]}, {}, "at once"),
        ({"fibre_loss": [0, 1]}, {}, "as in listeners.patient.fibre_loss"),
        ({"procedure.track.trials": [1, 9]}, {}, "only measures the model"),
        ({"observers.n.lapse_rate": [1, 0]}, {}, "must be above `from`"),
        ({"observers.n.lapse_rate": 0.1}, {}, "expected bounds"),
        ({"observers.n.lapse_rate": {"from": 0, "to": 1, "log": True}}, {}, "above 0 on a log"),
        (None, {"where": {}}, r"differ in listener \(lossy, normal\)"),
        (None, {"hold_out": {"level_db_spl": [40, 60]}}, "hold_out: leaves no point"),
        (None, {"hold_out": {"level_db_spl": 50}}, "no row has level_db_spl=50"),
        (None, {"hold_out": {"level": 40}}, "no column 'level'"),
        (None, {"hold_out": "some"}, "expected auto, none, or conditions"),
        (None, {"human_error": 0.2}, "a factor such as 1.2"),
        (None, {"human": "nobody"}, "fit.human: .*nobody"),
    ],
)
def test_mistakes_are_found_before_anything_is_stored(tmp_path, fit, free, more, message):
    spec = on_the_nerve(tmp_path, free or {"observers.n.lapse_rate": [0, 0.1]}, **more)
    with pytest.raises(hearsim.InputError, match=message):
        fit(spec)
    assert not (tmp_path / "results.duckdb").exists()


def test_a_mistake_has_its_line(spec, tmp_path):
    write(spec, TEXT.replace("threshold: [-20, 50]", "spread:\n          from: 0\n          to: 9"))
    with pytest.raises(hearsim.InputError, match=r"tones\.yaml:18: fit\.free\.\S+spread\.from: "):
        plan(spec)
    people(tmp_path, 17, 17, 31)
    with pytest.raises(hearsim.InputError, match=r"yaml:13: fit: .* 31 for .*2000.*widen them"):
        plan(write(spec, TEXT))
    with pytest.raises(hearsim.InputError, match="fit: is required"):
        plan(spec, ["fit=null"])


@pytest.mark.parametrize("thresholds", [(17, 17, 17), (5, 17, 28)])
def test_a_fit_has_one_verdict_and_one_chi_square(spec, fit, tmp_path, thresholds):
    people(tmp_path, *thresholds)
    found = fit(spec, set={f"fit.free.{THRESHOLD}": [8, 26], "fit.hold_out": "none"})
    is_bad = len(set(thresholds)) > 1
    assert found.fits_badly == is_bad
    assert found.parameters.status.tolist() == ["bad_fit" if is_bad else "ok"]
    assert set(found.remarks.topic) & {"unconstrained", "upper_limit", "lower_limit"} == set()
    (chi_square,) = found.summary.chi_square
    assert found.evaluations.query("best").chi_square.item() == pytest.approx(chi_square)
    assert (found.points.z**2).sum() == pytest.approx(chi_square)
    assert (f"chi-square {chi_square:.3g} " in " ".join(found.remarks.remark)) == is_bad


def test_one_threshold_without_a_spread_gives_no_interval(spec, fit, tmp_path):
    write(tmp_path / "people.csv", "frequency_hz,threshold_db_spl\n1000,17\n")
    found = fit(spec, set={"conditions.frequency_hz": [1000]})
    assert found.parameters.status.tolist() == ["no_spread"]
    assert found.parameters[["lower", "upper"]].isna().all(axis=None)
    assert found.evaluations.chi_square.isna().all()
    assert found.figures["surface"]
