"""The synapse's rate, before any spikes, against the oracle."""

import numba
import numpy as np
import pytest

from benchmarks import oracle, oracle2014
from hearsim.base.simd.vectors import lanes
from hearsim.periphery import Bruce2018, Listener, Zilany2014
from hearsim.periphery.grid import BLOCK_STEPS, STEP
from hearsim.periphery.nerve.kernels import bruce, zilany
from hearsim.periphery.nerve.kernels.fractional_noise import CORRELATIONS, VARIANCES
from hearsim.periphery.nerve.kernels.power_law import adapt
from hearsim.periphery.nerve.nerve import _plan
from hearsim.stimuli.sound import rms


@pytest.fixture(scope="module")
def rates_hz():
    """A function that gives the rate of each fibre of a one-channel ear, fibre x sample."""

    @numba.njit
    def advance(bundles, path, channels, block, rates):
        for i in range(len(bundles)):
            adapt(bundles[i].synapse, path, channels[0], block, rates[i])

    def run(ear, pascals):
        path = (zilany if isinstance(ear, Zilany2014) else bruce).NOISY_PATH
        (sector,) = _plan(ear, (Listener(),), 0, 1, np.inf)[0].sectors
        bundles, steps = sector.bundles(seed=1), []
        rates = np.zeros(len(bundles), lanes(BLOCK_STEPS + 1))
        for block, channels in sector.channels(pascals):
            advance(bundles, path, channels, block, rates)
            (channel,) = channels
            steps.append(rates[:, channel["first_row"] : channel["last_row"] + 1].copy())
        by_fibre = np.concatenate(steps, axis=1).transpose(0, 2, 1)[sector.fibres >= 0]
        at = (np.arange(len(pascals)) + channel["warm_up"]) / STEP
        return np.array([np.interp(at, np.arange(len(fibre)), fibre) for fibre in by_fibre])

    return run


def bursts(noise):
    burst = noise.pascals[:10_000]
    return np.r_[np.zeros(3000), burst / 30, burst * 10, np.zeros(30_000), burst[:4567]]


def error(rate, expected, fibre):
    return max(
        rms(rate[part] - expected[part]) / max(rms(expected[part]), fibre.spont_rate_hz)
        for part in (slice(3000), slice(3000, 13_000), slice(30_000, 53_000), slice(None))
    )


@pytest.mark.parametrize("mapping", ["2018", "2023"])
@pytest.mark.parametrize("cf_hz", [125, 730, 3100, 20_000])
def test_rate_without_noise_matches_the_oracle(rates_hz, noise, cf_hz, mapping):
    ear = Bruce2018(cfs_hz=[cf_hz], fibres=6, mapping=mapping, fractional_noise=False)
    pascals = bursts(noise)
    volts, worst = oracle.hair_cell(pascals, cf_hz), 0
    for fibre, rate in zip(ear.population().itertuples(), rates_hz(ear, pascals), strict=True):
        # The oracle's noise has no switch, but the power law scales, so a huge input drowns it.
        drive = 1e9 * oracle.synapse_input(volts, fibre, mapping)
        expected = oracle.synapse(drive, len(pascals), fibre, seed=1).synaptic_output / 1e9
        worst = max(worst, error(rate, expected, fibre))
    print(f"worst {worst:.3%}")
    assert worst < 0.001


def zilany_rates(rates_hz, pascals, cf_hz, oracle_rate):
    """Ours, the oracle's and the fibre, for each type."""
    counts = {"low": 1, "medium": 1, "high": 1}
    ear = Zilany2014(cfs_hz=[cf_hz], fibres_per_channel=counts, fractional_noise=False)
    volts = oracle2014.hair_cell(pascals, cf_hz)
    for fibre, rate in zip(ear.population().itertuples(), rates_hz(ear, pascals), strict=True):
        yield rate, oracle_rate(volts, cf_hz, fibre.type, noise=False), fibre


@pytest.mark.parametrize("package", ["pyzbc2014", "cochlea"])
@pytest.mark.parametrize("cf_hz", [125, 730, 3100, 8000, 20_000])
def test_zilany_rate_matches_each_oracle_given_its_decimation(
    rates_hz, noise, cf_hz, package, decimate_like
):
    decimate_like(package)
    oracle_rate = {"pyzbc2014": oracle2014.pyzbc_rate, "cochlea": oracle2014.cochlea_rate}[package]
    worst = max(error(*each) for each in zilany_rates(rates_hz, bursts(noise), cf_hz, oracle_rate))
    print(f"worst {worst:.3%}")
    assert worst < 0.001


@pytest.mark.parametrize("cf_hz", [125, 730, 3100, 8000, 20_000])
def test_zilany_mean_rate_matches_with_the_published_decimation(rates_hz, noise, cf_hz):
    for rate, expected, fibre in zilany_rates(
        rates_hz, bursts(noise), cf_hz, oracle2014.pyzbc_rate
    ):
        print(f"{fibre.type}: waveform {error(rate, expected, fibre):.2%}")
        assert rate.mean() == pytest.approx(expected.mean(), rel=0.001)


def test_noise_has_the_covariance_of_fractional_gaussian_noise():
    lags = np.arange(100_000.0)
    exact = ((lags + 1) ** 1.8 - 2 * lags**1.8 + np.abs(lags - 1) ** 1.8) / 2
    assert (VARIANCES > 0).all()
    np.testing.assert_allclose(CORRELATIONS ** lags[:, None] @ VARIANCES, exact, rtol=0.005)


def test_noise_in_the_rate_matches_the_oracle(rates_hz):
    """Its size at several times, and the size of its changes, as standard deviations."""
    samples, times = 60_000, [0, 5000, 10_000, 25_000, 55_000]
    shares = {"high": 1}
    noisy = Bruce2018(cfs_hz=[8000], fibres=800, fibre_shares=shares)
    quiet = Bruce2018(cfs_hz=[8000], fibres=800, fibre_shares=shares, fractional_noise=False)
    silence, fibres = np.zeros(samples), noisy.population()
    resting = rates_hz(quiet, silence)[:, times]
    ours = rates_hz(noisy, silence)[:, times] / resting
    theirs = []
    for fibre in fibres[:400].itertuples():
        drive = np.full(samples // STEP + 400, 3 * fibre.spont_rate_hz)
        theirs.append(oracle.synapse(drive, samples, fibre, fibre.Index).synaptic_output[times])
    theirs = theirs / resting[:400]
    for a, b in ((ours, theirs), (np.diff(ours), np.diff(theirs))):
        ratio = a.std(axis=0) / b.std(axis=0)
        print(ratio)
        assert np.abs(np.log(ratio)).max() < 4 * np.sqrt(1 / (2 * len(a)) + 1 / (2 * len(b)))
