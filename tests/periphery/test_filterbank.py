import numpy as np
import pytest
from scipy import signal

from hearsim.base.errors import InputError
from hearsim.periphery.gammatone.filterbank import Filterbank

NOISE = np.random.default_rng(1).standard_normal(3001)


@pytest.mark.parametrize("rate_hz", [8000, 16_000])
def test_outputs_are_those_of_scipys_filters(rate_hz):
    # Below a twentieth of the rate, rounding spoils SciPy's filter of order 8.
    cfs_hz = np.geomspace(0.05 * rate_hz, 0.49 * rate_hz, 21)
    for cf_hz, output in zip(cfs_hz, Filterbank(cfs_hz, rate_hz).filter(NOISE), strict=True):
        expected = signal.lfilter(*signal.gammatone(cf_hz, "iir", fs=rate_hz), NOISE)
        assert np.std(output - expected) < 2e-5 * np.std(expected)


@pytest.mark.parametrize("cf_hz", [50, 125, 1000])
def test_low_channels_at_a_high_rate_have_the_gammatones_impulse_response(cf_hz):
    expected, _ = signal.gammatone(cf_hz, "fir", numtaps=15_000, fs=100_000)
    (output,) = Filterbank([cf_hz], 100_000).filter(signal.unit_impulse(15_000))
    assert np.corrcoef(output, expected)[0, 1] > 0.9995
    assert np.std(output) == pytest.approx(np.std(expected), rel=0.01)


@pytest.mark.parametrize("bandwidth_erbs", [0.5, 1, 2])
def test_gains_are_those_of_tones_and_give_the_bandwidth(bandwidth_erbs):
    bank = Filterbank([900, 1000, 1300], 16_000, bandwidth_erbs)
    tone = np.sin(2 * np.pi * np.arange(8000) / 16)
    measured = np.sqrt(2) * bank.filter(tone)[:, 4000:].std(axis=1)
    assert measured == pytest.approx(bank.gains(1000), rel=1e-3)
    assert measured[1] == pytest.approx(1, rel=1e-4)
    area_hz = sum(5 * bank.gains(hz)[1] ** 2 for hz in range(5, 3000, 5))
    assert area_hz == pytest.approx(bandwidth_erbs * 24.7 * (4.37 + 1), rel=0.005)


def test_a_channel_does_not_depend_on_the_others():
    cfs_hz = np.geomspace(50, 4000, 35)
    together = Filterbank(cfs_hz, 8000).filter(NOISE)
    assert np.array_equal(together[20:23], Filterbank(cfs_hz[20:23], 8000).filter(NOISE))


def test_silence_after_a_click_has_no_denormal_numbers():
    outputs = Filterbank([100, 3000], 8000).filter(signal.unit_impulse(16_000))
    assert np.abs(outputs[:, -100:]).max() < 1e-14
    assert np.abs(outputs).min() > np.finfo(np.float32).tiny


def test_a_centre_above_half_the_rate_is_refused():
    with pytest.raises(InputError, match=r"8000 Hz .* half the sample rate, 4000 Hz"):
        Filterbank([1000, 8000], 8000)
