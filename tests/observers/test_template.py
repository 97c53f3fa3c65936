"""The temporal resolution of `template`."""

import numpy as np
import pytest

from hearsim.base.seeds import Seed
from hearsim.observers import Template
from hearsim.observers.detectors.modulation_filters import equivalent_bins
from hearsim.periphery import Bruce2018
from hearsim.stimuli import Stimulus
from tests.observers.responses import neurogram


def d_prime(observer, rate_hz, cf_hz, noise_sd=1.0, duration_ms=250):
    """For a burst of a cosine with a length of 3, centred in 250 ms of white noise."""
    generator = np.random.default_rng(0)
    times_ms = np.arange(250) + 0.5
    cosine = np.cos(2 * np.pi * rate_hz * times_ms / 1000) * (abs(times_ms - 125) < duration_ms / 2)
    change = 3 * cosine / np.linalg.norm(cosine)

    def pair(_):
        noise = generator.normal(0, noise_sd, 250)
        return neurogram(noise + change, cfs_hz=[cf_hz]), neurogram(noise, cfs_hz=[cf_hz])

    memory = observer.learn(pair)
    trials = [
        observer.with_noise(observer.evidence(pair(n), memory, Seed.of(n)), Seed.of(n).child("own"))
        for n in range(1500)
    ]
    target, reference = np.transpose(trials)
    return np.mean(target - reference) / reference.std()


@pytest.mark.parametrize(
    ("q", "rate_hz", "cf_hz", "widening"),
    [
        (1, 4, 4000, 1),
        (1, 20, 4000, 4),
        (1, 80, 4000, 16),
        (2, 80, 4000, 8),
        (None, 80, 4000, 1),
        (1, 200, 200, 1),  # fine structure
        (1, 80, 0, 1),  # the periphery waveform
    ],
)
def test_the_noise_is_that_of_the_modulation_filter(q, rate_hz, cf_hz, widening):
    found = d_prime(Template(modulation_q=q, pairs=500), rate_hz, cf_hz)
    assert found == pytest.approx(3 / np.sqrt(widening), rel=0.1)


@pytest.mark.parametrize(("rate_hz", "duration_ms"), [(200, 100), (200, 40), (100, 50)])
def test_a_shorter_burst_fills_more_of_its_modulation_filter(rate_hz, duration_ms):
    found = d_prime(Template(pairs=500), rate_hz, 4000, duration_ms=duration_ms)
    assert found == pytest.approx(3 / np.sqrt(rate_hz * duration_ms / 1000), rel=0.15)


def test_a_brief_pulse_is_heard_as_well_as_by_a_plain_matched_filter():
    assert d_prime(Template(pairs=500), 0, 4000, duration_ms=4) == pytest.approx(3, rel=0.1)


def test_the_duration_of_a_change_ignores_its_carrier_and_delays_between_channels():
    times = np.arange(400) - np.array([[100], [300]])
    bursts = np.exp(-0.5 * (times / 10) ** 2) * np.cos(times)
    assert equivalent_bins(bursts[None]) == pytest.approx(10 * np.sqrt(2 * np.pi), rel=1e-6)
    assert equivalent_bins(np.zeros((1, 2, 400))) == 400


def test_internal_noise_comes_after_the_filters():
    observer = Template(internal_noise=1, pairs=1)
    found = [d_prime(observer, rate_hz, 4000, noise_sd=0) for rate_hz in (4, 80)]
    assert found == pytest.approx([3, 3 / 4], rel=0.1)


def test_on_the_nerve_modulation_of_noise_gets_harder_with_rate():
    ear, observer = Bruce2018(channels=4, low_hz=2000, high_hz=8000, fibres=400), Template(pairs=32)
    carrier = {"kind": "noise", "duration_ms": 250, "ramp_ms": 10, "level_db_spl": 50}

    def response(rate_hz, depth_db, token):
        am = {"kind": "am", "carrier": carrier, "modulation_hz": rate_hz, "depth_db": depth_db}
        return ear.neurogram(Stimulus.model_validate(am).render(seed=token), seed=token)

    references = [response(8, "off", token) for token in range(96)]

    def sensitivity(rate_hz):
        memory = observer.learn(lambda n: (response(rate_hz, -4, n), references[n]))
        targets = [response(rate_hz, -8, token) for token in range(32, 48)]
        heard = np.array(observer.evidence(targets + references[32:], memory, Seed.of(1)))
        return (heard[:16].mean() - heard[16:].mean()) / heard[16:].std()

    slow, medium, fast = map(sensitivity, (8, 32, 128))
    assert slow > medium > fast > 1


def test_on_the_nerve_the_filters_do_not_mask_a_brief_tone_in_noise():
    ear = Bruce2018(channels=4, low_hz=1700, high_hz=2400, fibres=400)
    noise = {"kind": "noise", "high_hz": 5000, "level_db_spl": 65, "duration_ms": 200}
    tone = {"kind": "tone", "frequency_hz": 2000, "duration_ms": 5, "ramp_ms": 2.5, "onset_ms": 100}

    def response(level_db_spl, token):
        mix = {"kind": "mix", "parts": [tone | {"level_db_spl": level_db_spl}, noise]}
        return ear.neurogram(Stimulus.model_validate(mix).render(seed=token), seed=token)

    pairs = [(response(80, token), response("off", token)) for token in range(128)]

    def sensitivity(observer):
        memory = observer.learn(pairs.__getitem__)
        heard = np.array([observer.evidence(pairs[n], memory, Seed.of(n)) for n in range(32, 128)])
        return np.mean(heard[:, 0] - heard[:, 1]) / heard[:, 1].std()

    plain = sensitivity(Template(pairs=32, modulation_q=None))
    assert plain > 2
    assert sensitivity(Template(pairs=32)) == pytest.approx(plain, rel=0.15)
