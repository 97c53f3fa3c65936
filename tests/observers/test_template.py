"""The temporal resolution of `template`."""

import numpy as np
import pytest

from hearsim.base.seeds import Seed
from hearsim.observers import Template
from hearsim.periphery import Bruce2018
from hearsim.stimuli import Stimulus
from tests.observers.responses import neurogram


def d_prime(observer, rate_hz, cf_hz, noise_sd=1.0):
    """For a cosine with a length of 3 in white noise."""
    generator = np.random.default_rng(0)
    cosine = np.cos(2 * np.pi * rate_hz * (np.arange(250) + 0.5) / 1000)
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
