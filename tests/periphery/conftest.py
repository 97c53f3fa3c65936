import os

import numpy as np
import pytest

from hearsim.periphery import Bruce2018, Zilany2014
from hearsim.periphery.nerve import nerve
from hearsim.stimuli.sound import Sound


@pytest.fixture(params=[Bruce2018, Zilany2014])
def kind(request):
    """Each nerve model's class."""
    return request.param


@pytest.fixture
def decimate_like(monkeypatch):
    """Give Zilany2014 an oracle's own stand-in for the published model's MATLAB `resample`."""
    from scipy.signal import firwin

    from hearsim.periphery.nerve.kernels import stores

    def swap(package):
        if not os.environ.get("CI"):
            pytest.importorskip(package)
        hamming = firwin(11, 0.1)
        taps = {"pyzbc2014": np.ones(1), "cochlea": np.convolve(hamming, hamming)}[package]
        monkeypatch.setattr(stores, "FILTER", np.pad(taps, (len(stores.FILTER) - len(taps)) // 2))
        nerve._plan.cache_clear()

    yield swap
    nerve._plan.cache_clear()


@pytest.fixture(scope="session")
def noise():
    """At 60 dB SPL. It spans three blocks, and ends inside a bin and inside a synapse step."""
    return Sound(np.r_[0, np.random.default_rng(1).normal(0, 0.02, 23_456)], 100_000)
