"""The nerve's own audiogram."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from hearsim.base.errors import InputError
from hearsim.periphery import Listener
from hearsim.periphery.nerve.tone_threshold import p_values
from tools.nerve_curves import rate_threshold_db_spl


def test_p_values_match_the_exact_test_on_binary_counts():
    ones = np.array([50, 55, 62, 70])
    first, second = np.arange(100) < ones[:, None], np.arange(100) < 100 - ones[:, None]
    exact = np.minimum(2 * hypergeom.sf(ones - 1, 200, 100, 100), 1)
    error = np.sqrt(exact * (1 - exact) / 10_000)
    assert (np.abs(p_values(first * 1, second * 1) - exact) < 4 * error + 2e-4).all()


def test_threshold_is_stable_and_near_that_of_the_rate(kind):
    levels = [kind().threshold_db_spl(1000, subject=n, seed=n) for n in range(8)]
    print(f"{np.mean(levels):.1f} dB SPL, SD {np.std(levels, ddof=1):.2f} dB")
    assert np.std(levels, ddof=1) < 1
    assert np.mean(levels) == pytest.approx(rate_threshold_db_spl(kind(), 1000, Listener()), abs=5)


@pytest.mark.parametrize("frequency_hz", [250, 1000, 8000])
def test_threshold_follows_the_audiogram(kind, frequency_hz):
    ear, listener = kind(), Listener(audiogram="N3")
    shift_db = ear.threshold_db_spl(frequency_hz, listener) - ear.threshold_db_spl(frequency_hz)
    assert shift_db == pytest.approx(listener.hearing_loss_db(frequency_hz), abs=5)


def test_synaptopathy_is_hidden_and_layout_and_freezing_do_not_matter(kind):
    healthy = kind().threshold_db_spl(2000)
    assert kind().threshold_db_spl(2000, Listener(fibre_loss=0.8)) == healthy
    assert kind(cfs_hz=[500], fibres=1, frozen=True).threshold_db_spl(2000) == healthy
    # Low-rate fibres alone need about 4 dB more, give or take 1 dB with the seed.
    low_only = Listener(fibre_loss={"high": 1, "medium": 1})
    assert kind().threshold_db_spl(2000, low_only) > healthy + 2


def test_a_tone_in_a_dead_region_is_heard_at_its_edge_or_not_at_all(kind):
    ear = kind()
    healthy, near, far = (
        ear.threshold_db_spl(3000, Listener(dead_regions_hz=region))
        for region in ([100, 2000], [2700, 3300], [2000, 4500])
    )
    assert healthy == ear.threshold_db_spl(3000)
    assert healthy + 5 < near < far - 5
    assert ear.threshold_db_spl(3000, Listener(fibre_loss=1)) is None


@pytest.mark.parametrize("frequency_hz", [100, 21_000, float("nan")])
def test_frequency_out_of_range(kind, frequency_hz):
    with pytest.raises(InputError, match="outside its range, 125 to 20000 Hz"):
        kind().threshold_db_spl(frequency_hz)
