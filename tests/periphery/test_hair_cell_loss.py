"""From an audiogram to damage, and from there to simulated thresholds."""

from functools import cache

import numpy as np
import pytest

from hearsim.periphery import Bruce2018, Listener
from hearsim.periphery.nerve import hair_cell_loss
from tools.nerve_curves import rate_threshold_db_spl
from tools.threshold_tables import MODELS, rows_at, tuning_rows

threshold_db_spl = cache(rate_threshold_db_spl)


def flat(loss_db, ohc_share=2 / 3):
    return Listener(audiogram={1000: loss_db}, ohc_share=ohc_share)


def shift_db(model, cf_hz, listener):
    return threshold_db_spl(model, cf_hz, listener) - threshold_db_spl(model, cf_hz, Listener())


@pytest.mark.parametrize("name", MODELS)
def test_simulated_shifts_are_within_5_db(name):
    listeners = [
        Listener(audiogram="N3"),
        Listener(audiogram="S3"),
        flat(15),
        flat(45, 0),
        flat(45, 1),
    ]
    errors = [
        shift_db(MODELS[name], cf_hz, listener) - listener.hearing_loss_db(cf_hz)
        for cf_hz in (250, 500, 750, 1000, 2000, 3000, 4000, 6000, 8000)
        for listener in listeners
    ]
    print(f"{len(errors)} cases, worst {np.abs(errors).max():.1f} dB")
    assert np.abs(errors).max() < 5


@pytest.mark.parametrize(("cf_hz", "loss_db"), [(750, 65), (1000, 65), (8000, 85), (8000, 95)])
def test_a_severe_loss_of_inner_hair_cells_is_not_overshot(kind, cf_hz, loss_db):
    reached_db = kind().reached_loss_db(flat(loss_db, 0), [cf_hz])[0]
    assert reached_db == pytest.approx(loss_db, abs=5)
    assert shift_db(kind(), cf_hz, flat(loss_db, 0)) == pytest.approx(reached_db, abs=5)


# From THRESHOLD_ALL_HM_Shera.mat and fitaudiogram2.m of the 2014 model: the shift without outer
# hair cells, and (C_OHC, C_IHC) for each of LOSSES. Attenuation counts towards C_IHC.
LOSSES = [flat(20), flat(40), flat(40, 1)]
PUBLISHED = {
    250: (7, [(0, 0.25), (0, 0.025), (0, 0.025)]),
    500: (19, [(0.15, 0.5), (0, 0.09), (0, 0.09)]),
    1000: (38.5, [(0.4, 0.5), (0.15, 0.2), (0, 0.85)]),
    4000: (52.5, [(0.45, 0.5), (0.2, 0.25), (0.07, 1)]),
}


@pytest.mark.parametrize("cf_hz", PUBLISHED)
def test_health_agrees_with_the_published_table(kind, cf_hz):
    """Its steps are 0.05 for outer hair cells and up to 3.5 dB for inner ones."""
    ear, (most_db, pairs) = kind(cfs_hz=[cf_hz]), PUBLISHED[cf_hz]
    assert shift_db(kind(), cf_hz, Listener(ohc_health=0)) == pytest.approx(most_db, abs=2)
    for listener, (ohc, ihc) in zip(LOSSES, pairs, strict=True):
        (our_ohc,), (our_ihc,) = ear.hair_cell_health(listener)
        assert our_ohc == pytest.approx(ohc, abs=0.05)
        (attenuation_db,) = ear.attenuation_db(listener, [cf_hz])
        assert abs(20 * np.log10(our_ihc / ihc) - attenuation_db) < 3.5


@pytest.mark.parametrize("name", MODELS)
def test_tables_are_those_of_the_present_model(name):
    """If this fails, run `python -m tools.threshold_tables`."""
    table = np.loadtxt(hair_cell_loss.FOLDER / f"{name}.csv", delimiter=",")
    stored = table[table[:, 0] == 4000][-1:]
    np.testing.assert_allclose(rows_at(MODELS[name], 4000.0, [1.0]), stored, atol=1.5)


def test_the_table_of_tuning_is_that_of_the_present_model():
    table = np.loadtxt(hair_cell_loss.FOLDER / "bruce2018-shera-tuning.csv", delimiter=",")
    errors_db = tuning_rows(MODELS["bruce2018-shera"], 1000.0) - table[table[:, 0] == 1000]
    assert np.abs(errors_db).mean() < 1


def test_content_key_covers_the_tables(monkeypatch):
    before, texts = Bruce2018().content_key, hair_cell_loss._texts()
    monkeypatch.setitem(texts, "bruce2018-shera", texts["bruce2018-shera"].replace("7", "8"))
    monkeypatch.setattr(hair_cell_loss, "with_tables", hair_cell_loss.with_tables.__wrapped__)
    assert Bruce2018().content_key != before


def test_no_loss_is_a_healthy_ear(kind, noise):
    ear = kind(channels=16, fibres=160)
    assert (np.array(kind().hair_cell_health(flat(0))) == 1).all()
    assert not ear.reached_loss_db(flat(0), [50, 125, 20_000]).any()
    np.testing.assert_array_equal(ear.neurogram(noise, flat(0)).counts, ear.neurogram(noise).counts)


def test_edge_values_hold(kind):
    listener = Listener(audiogram={500: 20, 4000: 50})
    assert shift_db(kind(), 125, listener) == pytest.approx(20, abs=5)
    assert shift_db(kind(), 14_000, listener) == pytest.approx(50, abs=5)
    assert shift_db(kind(), 20_000, listener) == pytest.approx(50, abs=5)


def test_share_is_all_inner_at_0_and_all_outer_at_1(kind):
    ear = kind(channels=9, low_hz=1500)
    assert (ear.hair_cell_health(flat(40, 0))[0] == 1).all()
    np.testing.assert_allclose(ear.hair_cell_health(flat(40, 1))[1], 1)
