import numpy as np
import pytest
from scipy import ndimage, signal

from hearsim import Listener, Sound
from hearsim.base.errors import InputError
from hearsim.periphery.features.aim import Aim
from hearsim.periphery.features.mrcg import Mrcg
from hearsim.stimuli.sound import rms_pa

NOISE = np.random.default_rng(1).normal(0, rms_pa(60), 4037)
EARS = pytest.mark.parametrize(("ear", "values"), [(Mrcg, 768), (Aim, 316)])


def tone(frequency_hz, rate_hz, seconds=0.505):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    return Sound(np.sqrt(2) * rms_pa(60) * np.sin(2 * np.pi * frequency_hz * time_s), rate_hz)


def test_values_are_the_recipes_with_scipys_filters():
    ear = Mrcg(low_hz=400)  # Lower down, rounding spoils SciPy's filter of order 8.
    cfs_hz = ear.channel_cfs_hz(8000)
    assert np.diff(21.4 * np.log10(1 + 0.00437 * cfs_hz), 2) == pytest.approx(0, abs=1e-9)
    squares = np.square(
        [signal.lfilter(*signal.gammatone(hz, "iir", fs=8000), NOISE / 20e-6) for hz in cfs_hz]
    )
    short, long = (
        np.log10(
            [squares[:, max(end - size, 0) : end].sum(axis=1) for end in range(80, 4037, 80)]
        ).T
        for size in (160, 1600)
    )
    means = [signal.convolve2d(short, np.ones((n, n)) / n**2, "same") for n in (11, 23)]
    static = np.vstack([short, long, *means])

    def slope(rows, reach):
        return ndimage.correlate1d(rows, np.arange(-reach, reach + 1.0), mode="nearest")

    expected = np.vstack([static, slope(static, 4), slope(slope(static, 2), 2)])
    found = ear.neurogram(Sound(NOISE, 8000)).counts[0]
    assert found[:256] == pytest.approx(static, abs=1e-4)
    assert found == pytest.approx(expected, abs=1e-3)
    assert np.array_equal(
        Mrcg(low_hz=400, deltas=False).neurogram(Sound(NOISE, 8000)).counts[0], found[:256]
    )


@EARS
@pytest.mark.parametrize("rate_hz", [8000, 11_025, 16_000, 44_100, 100_000])
def test_a_tone_has_its_level_in_its_channel_at_any_rate(ear, values, rate_hz):
    # The outer and middle ear cancel at 1 kHz.
    response = ear(low_hz=1000).neurogram(tone(1000, rate_hz))
    assert response.counts.shape == (1, values, 50)
    assert response.counts.dtype == np.float32
    assert (len(response.cfs_hz), response.whole_bins) == (values, 50)
    energies = response.counts[0, :64, 40]
    assert energies.argmax() == 0
    samples = 0.02 * min(rate_hz, 16_000)
    assert 10 * (energies[0] - np.log10(samples)) == pytest.approx(60, abs=0.1)


@EARS
def test_level_is_a_cue_unless_sounds_are_normalised(ear, values):
    def both(model):
        return (model.neurogram(Sound(gain * NOISE, 8000)).counts[0] for gain in (1, 8))

    quiet, loud = both(ear())
    assert (loud - quiet)[:64, 3:] == pytest.approx(np.log10(64), abs=1e-4)
    assert np.array_equal(*both(ear(normalise=True)))


@EARS
def test_silence_is_finite_and_the_same_long_after_a_loud_sound(ear, values):
    silence = np.zeros(32_000)
    at_rest = ear(normalise=True).neurogram(Sound(silence, 8000)).counts[0, :, -1]
    after = ear().neurogram(Sound(np.append(1000 * NOISE, silence), 8000)).counts[0, :, -1]
    assert np.isfinite(at_rest).all()
    assert after == pytest.approx(at_rest, abs=1e-6)


@EARS
def test_the_hop_picks_frames_and_the_cost_knows_their_size(ear, values):
    fine, coarse = (ear().neurogram(Sound(NOISE, 8000), bin_ms=hop).counts for hop in (2.5, 25))
    assert coarse[0, :64] == pytest.approx(fine[0, :64, 9::10], abs=1e-5)
    assert ear().cost(4037 / 8, [Listener()], 25).bytes_per_response == coarse.nbytes


@EARS
def test_what_it_cannot_do_is_refused(ear, values):
    sound = Sound(NOISE, 8000)
    for call, message in [
        (lambda: ear(high_hz=5000).neurogram(sound), "above half the sample rate, 4000 Hz"),
        (lambda: ear().neurogram(sound, bin_ms=0.1), "hop between the frames"),
        (lambda: ear().neurogram(Sound(NOISE[:79], 8000)), "less than one hop"),
        (lambda: ear().neurogram(sound, Listener(audiogram="N3")), "cannot represent"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    with pytest.raises(ValueError, match="is not below high_hz"):
        ear(rate_hz=8000, low_hz=3900)
