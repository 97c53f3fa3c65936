"""Hamacher's forward-masking stage, against the equations of Martens et al."""

import numpy as np
import pytest
from scipy import signal

from hearsim.base.seeds import Seed
from hearsim.central.forward_masking import BAND_EDGES_HZ, ForwardMasking, bands_of
from tests.observers.responses import neurogram


def masked(counts, bin_ms=0.2, **settings):
    stage = ForwardMasking(**settings)
    return stage.process(neurogram(counts, bin_ms, [1000]), Seed.of(1)).counts[0]


def test_the_critical_bands_are_those_of_the_paper():
    assert len(BAND_EDGES_HZ) == 43
    assert BAND_EDGES_HZ[[0, -1]] == pytest.approx([113.6, 19_970], rel=5e-4)
    assert len(set(bands_of(np.geomspace(290, 7770, 900)))) == 28
    assert bands_of(np.array([20, 20_000])).tolist() == [0, 41]


def test_the_forward_masking_stage_charges_and_decays_in_70_ms():
    counts = np.zeros(2000)
    counts[100:600] = 10
    (trace,) = masked(counts)
    assert trace[200:500] == pytest.approx(10, rel=1e-3)
    after_ms = 0.2 * np.arange(50, 1000)
    decay = 10 * (1 - np.exp(-100 / 70)) * np.exp(-after_ms / 70)
    assert trace[650:1600] == pytest.approx(decay, rel=0.02)


def test_the_smoothing_is_a_gaussian_and_a_500_hz_low_pass_in_both_directions():
    frequency_hz, time_s = 200, np.arange(2000) / 5000
    counts = 10 + np.cos(2 * np.pi * frequency_hz * time_s)
    (trace,) = masked(counts)
    _, gain = signal.freqz(*signal.butter(1, 500, fs=5000), [frequency_hz], fs=5000)
    expected = np.exp(-0.5 * (2 * np.pi * frequency_hz * 1e-3) ** 2) * abs(gain[0]) ** 2
    # The first 100 ms, while the threshold is still below the troughs.
    assert trace[50:500] - 10 == pytest.approx(expected * (counts[50:500] - 10), abs=1e-3)


def test_bins_too_wide_for_the_low_pass_still_decay_with_the_given_time_constant():
    counts = np.zeros(400)
    counts[20:220] = 10
    (trace,) = masked(counts, bin_ms=1, attack_ms=10, release_ms=30)
    assert trace[260] / trace[230] == pytest.approx(np.exp(-1))
