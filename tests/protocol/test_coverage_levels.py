"""Sparse channels are accepted where the sound is loud enough to reach them."""

import numpy as np
import pytest

from hearsim import InputError, Pathway
from hearsim.periphery import Bruce2018
from hearsim.protocol.protocol import load
from hearsim.stimuli import Tone
from tests.protocol.test_coverage import NOISE, protocol, tone


def nerve(channels):
    """With an even number of channels, 1000 Hz lies midway between two."""
    return {"kind": "bruce2018", "channels": channels, "low_hz": 500, "high_hz": 2000}


def increment(level_db_spl, ear, hz=1000, **sections):
    return protocol(tone(hz, level_db_spl, gain_db="$x"), ear, 0, 3, **sections)


def is_accepted(spec):
    try:
        return bool(load(spec).cells)
    except InputError as error:
        if "give the periphery" not in str(error):
            raise
        return False


def test_a_pedestal_reaches_further_the_more_audible_it_is():
    assert is_accepted(increment(60, nerve(6)))
    assert is_accepted(increment(30, nerve(8)))
    assert not is_accepted(increment(15, nerve(6)))
    assert not is_accepted(increment(60, nerve(6), listeners={"l": {"audiogram": {1000: 45}}}))
    assert not is_accepted(increment(60, nerve(6), hz=2400))


def test_the_accepted_channels_tell_an_increment_as_well_as_dense_ones():
    def d_prime(level_db_spl, channels):
        pathway = Pathway(Bruce2018.model_validate(nerve(channels) | {"fibres": 480}))
        sounds = [Tone.model_validate(tone(1000, level_db_spl + db)).render() for db in (3, 0)]
        counts = np.array(
            [
                [pathway.respond(sound, 2 * token + which).counts.sum() for token in range(40)]
                for which, sound in enumerate(sounds)
            ],
            dtype=float,
        )
        return (counts[0] - counts[1]).mean() / np.sqrt(counts.var(axis=1).mean())

    assert d_prime(30, 8) > 0.7 * d_prime(30, 40)
    assert d_prime(15, 4) < 0.5 * d_prime(15, 40)


def test_a_change_of_frequency_well_above_threshold_needs_no_dense_channels():
    def shift(**level):
        return protocol(tone(1000, None, shift_percent="$x") | level, nerve(8), 0, 1)

    assert is_accepted(shift(level_db_spl=60))
    assert is_accepted(shift(level_db_sl=40, sl_re="audiogram"))
    assert not is_accepted(shift(level_db_spl=12))


def test_a_tone_in_audible_noise_may_lie_a_little_further_from_a_channel():
    def masked(channels, **noise):
        noise = NOISE | {"low_hz": 100, "high_hz": 6000} | noise
        return protocol({"kind": "mix", "parts": [tone(1000), noise]}, nerve(channels))

    assert is_accepted(masked(14))
    assert not is_accepted(masked(8))
    assert not is_accepted(masked(14, level_db_spl=20))
    assert not is_accepted(masked(14, low_hz=2000))


@pytest.mark.parametrize(
    ("values", "accepted"), [([80], True), ([30], False), ([80, 90, 100], False)]
)
def test_one_clearly_audible_level_gives_no_threshold_that_could_be_wrong(values, accepted):
    spec = protocol(tone(1000), {"kind": "gammatone", "channels": 4})
    spec["procedure"]["track"]["values"] = values
    assert is_accepted(spec) == accepted


def test_each_listener_is_checked_at_each_level():
    def pedestals(levels_db_spl, **listeners):
        spec = protocol(tone(1000, "$x", gain_db="$gain_db"), nerve(6), listeners=listeners)
        spec["procedure"]["reference"] = {"gain_db": 0}
        spec["procedure"]["track"]["values"] = levels_db_spl
        return spec | {"conditions": {"gain_db": [3]}}

    impaired = {"audiogram": {1000: 45}}
    assert is_accepted(pedestals([95, 60], normal={}))
    assert is_accepted(pedestals([95], impaired=impaired))
    assert not is_accepted(pedestals([95, 60], normal={}, impaired=impaired))
