import numpy as np
import pytest
from scipy import fft, signal

from hearsim import Sound
from hearsim.periphery.features import aim_kernel
from hearsim.periphery.features.aim import Aim
from hearsim.periphery.features.ear_filter import through_ear
from hearsim.periphery.gammatone.filterbank import Filterbank
from hearsim.stimuli.sound import rms_pa

NOISE = Sound(np.random.default_rng(1).normal(0, rms_pa(60), 4000), 8000)


def clicks(period_ms, rate_hz):
    return 1.0 * (np.arange(rate_hz // 2) % round(period_ms * rate_hz / 1000) == 0)


def vowel(size, rate_hz=16_000):
    """An /a/ from a vocal tract `size` times as long."""
    samples = clicks(12.5, rate_hz)
    for formant_hz, width_hz in np.array([(730, 60), (1090, 70), (2440, 110)]) / size:
        pole = np.exp(np.pi * (2j * formant_hz - width_hz) / rate_hz)
        samples = signal.lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], samples)
    return Sound(samples * rms_pa(60) / samples.std(), rate_hz)


@pytest.mark.parametrize("rate_hz", [8000, 16_000])
@pytest.mark.parametrize("period_ms", [5, 8, 12.5])
def test_a_click_train_gives_a_ridge_at_its_period(period_ms, rate_hz):
    images = Aim().stabilised_images(Sound(0.1 * clicks(period_ms, rate_hz), rate_hz))
    image, lags_ms = images.values[-1], images.columns
    assert lags_ms[-1] == 35
    period = round(period_ms * rate_hz / 1000)
    # The next strobe takes weight from the last, which can put the crest one sample early.
    crest = {period - 1, period}
    assert period // 2 + image.sum(axis=0)[period // 2 :].argmax() in crest
    assert np.mean([not crest.isdisjoint(signal.find_peaks(row)[0]) for row in image]) > 0.9


@pytest.mark.parametrize("size", [0.7, 0.8, 1.25, 1.4])
def test_a_scaled_vowel_shifts_along_the_size_axis(size):
    def image(sound):
        """Of the formants' region, on an even axis of octaves."""
        values, cfs_hz, _ = Aim(ear_filter="none", channels=128).size_shape_images(sound)
        columns = values[-20:].mean(axis=0).T
        return np.array([np.interp(octaves, np.log2(cfs_hz), column) for column in columns])

    octaves = np.log2(300) + np.arange(200) / 48
    usual, scaled = image(vowel(1)), image(vowel(size))
    shifts = np.arange(-30, 31)
    fits = [
        np.corrcoef(usual[:, 40:-30].ravel(), np.roll(scaled, shift, 1)[:, 40:-30].ravel())[0, 1]
        for shift in shifts
    ]
    assert shifts[np.argmax(fits)] / 48 == pytest.approx(np.log2(size), abs=0.05)
    assert 1 - max(fits) < (1 - fits[30]) / 2  # The shift undoes most of the difference.


def plain_image(activity, cf_hz, rate_hz=8000):
    """The published rules for one channel, a sample at a time, with nothing left out for speed."""
    image, strobes, weights, last, peak = np.zeros(281), [], [], None, 0.0
    padded, width_s = np.pad(activity, (1, 0)), 1.5 / cf_hz
    for time in range(len(activity) - 1):
        before, now, after = padded[time : time + 3]
        since_s = np.inf if last is None else (time - last) / rate_hz
        shape = 1.2 - 0.2 * (2 * since_s / width_s - 1) ** 2
        if since_s > width_s:
            shape = max(1 - (since_s - width_s) / 0.02, 0)
        if before < now > after and now >= peak * shape:
            strobes = [(start, own) for start, own in strobes if time - start <= 280]
            strobes.insert(0, (time, min(1, cf_hz * since_s / 10) if strobes else 1))
            weights = np.array([own / np.sqrt(1 + rank) for rank, (_, own) in enumerate(strobes)])
            weights, last, peak = weights / weights.sum(), time, now
        image *= 0.5 ** (1 / 240)
        for (start, _), weight in zip(strobes, weights, strict=True):
            if time - start <= 280:
                image[time - start] += weight * now
    return image


def test_the_kernel_follows_the_rules_across_its_blocks():
    values, cfs_hz, _ = Aim(ear_filter="none", channels=35).stabilised_images(NOISE)
    pole = np.exp(-2 * np.pi * 1200 / 8000)
    for channel in (0, 9, 17, 34):
        (motion,) = Filterbank([cfs_hz[channel]], 8000).filter(NOISE.pascals / 20e-6)
        level_db = 20 * np.log10(np.maximum(motion, 1.0, dtype=float))
        activity = signal.lfilter([(1 - pole) ** 2], [1, -2 * pole, pole**2], level_db)
        expected = plain_image(activity, cfs_hz[channel])
        assert values[-1, channel] == pytest.approx(expected, abs=1e-4 * expected.max())


@pytest.mark.parametrize("frame_ms", [20, 200])
def test_features_are_cosines_of_the_strongest_columns_of_a_frames_mean_image(frame_ms):
    ear = Aim(frame_ms=frame_ms)
    stabilised, cfs_hz, lags_ms = ear.stabilised_images(NOISE)
    mean = stabilised[-frame_ms // 10 :].mean(axis=0)
    cycles = np.geomspace(0.5, 10, 80)
    image = np.array(
        [
            np.interp(1000 * cycles / cf_hz, lags_ms, row, right=0)
            for cf_hz, row in zip(cfs_hz, mean, strict=True)
        ]
    )
    assert ear.size_shape_images(NOISE).values[-1] == pytest.approx(image, rel=1e-4, abs=1e-3)
    strongest = sorted(np.argsort(np.square(image).sum(axis=0))[-12:])
    expected = fft.dct(image.T[strongest], norm="ortho")[:, 1:22].ravel()
    assert ear.neurogram(NOISE).counts[0, 64:, -1] == pytest.approx(expected, abs=0.02)


def test_blocks_leave_no_trace(monkeypatch):
    usual = Aim().neurogram(NOISE).counts
    monkeypatch.setattr(aim_kernel, "_BLOCK_SAMPLES", 1)
    assert Aim().neurogram(NOISE).counts == pytest.approx(usual, abs=0.01)


@pytest.mark.parametrize("rate_hz", [8000, 44_100])
@pytest.mark.parametrize(
    ("path", "expected_db"),
    [
        ("outer_and_middle", [-12.4, -2.1, 0, -1.3, -0.2, 0.5, 8]),
        ("middle", [-12.4, -3.8, -2.6, -4.5, -5.4, -6.1, -7.3]),
    ],
)
def test_the_ear_has_the_published_gains_and_no_delay(path, expected_db, rate_hz):
    response = through_ear(signal.unit_impulse(rate_hz), rate_hz, path)
    gains_db = 20 * np.log10(np.abs(np.fft.rfft(response)))
    assert gains_db[[100, 500, 1000, 1250, 1500, 1600, 3000]] == pytest.approx(
        expected_db, abs=0.15
    )
    assert np.abs(response).argmax() < rate_hz / 5000
