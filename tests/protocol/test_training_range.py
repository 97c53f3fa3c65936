"""The values at which an observer is trained when its protocol does not list them."""

import pytest

from hearsim.protocol.protocol import load
from tests.examples import small

NOISE = {"kind": "noise", "duration_ms": 100, "level_db_spl": 50}
TONE = {"kind": "tone", "frequency_hz": 4000, "duration_ms": 100, "level_db_spl": 50}
TASKS = {
    "snr_db": (
        {"kind": "in_noise", "signal": TONE | {"level_db_spl": None}, "noise": NOISE},
        "off",
    ),
    "depth_db": ({"kind": "am", "carrier": NOISE, "modulation_hz": 20}, "off"),
    "frequency_hz": (TONE, 4000),
}


def trained_at(variable, track, training=None, **procedure):
    stimulus, reference = TASKS[variable]
    protocol = small(
        conditions=None,
        listeners=None,
        periphery={"kind": "gammatone", "cfs_hz": [4000]},
        thresholds=None,
        stimulus=stimulus | {variable: f"${variable}"},
        observers={"o": {"kind": "logistic", "training": training or {}}},
        procedure={
            "kind": "nafc",
            "variable": variable,
            "reference": {variable: reference},
            "track": {"kind": "staircase"} | track,
        }
        | procedure,
    )
    return load(protocol).cells[0].design.training.sets[0].levels[variable]


@pytest.mark.parametrize(
    ("variable", "track", "expected"),
    [
        ("snr_db", {"start": 0, "steps": 2}, range(-30, 11, 5)),
        ("snr_db", {"start": 0, "steps": [8, 2]}, range(-60, 21, 10)),
        ("snr_db", {"start": 0, "steps": 2, "bounds": [-12, 12]}, range(-12, 13, 3)),
        ("depth_db", {"start": 0, "steps": 4, "bounds": [None, 0]}, range(-48, 1, 6)),
        ("depth_db", {"start": -4, "steps": 4}, range(-52, 0, 8)),  # none is deeper than 0 dB
        (
            "frequency_hz",
            {"start": 4060, "steps": 5, "bounds": [None, 4080]},
            range(4010, 4081, 10),
        ),
        (
            "frequency_hz",
            {"start": 3940, "steps": 5, "bounds": [3920, None]},
            range(3920, 3991, 10),
        ),
        (
            "frequency_hz",
            {"start": 4064, "steps": 1.2, "multiplicative": True},
            [4000 + 2**n for n in range(9)],
        ),
        ("snr_db", {"kind": "constant", "values": [-9, 0], "trials": 1}, [-9, 0]),
    ],
)
def test_by_default_they_cover_the_track_s_range(variable, track, expected):
    assert trained_at(variable, track) == list(expected)


def test_quest_plus_names_its_own():
    pytest.importorskip("questplus")
    assert trained_at("snr_db", {"kind": "quest_plus", "values": [-20, -10, 0]}) == [-20, -10, 0]


def test_values_that_the_protocol_lists_are_kept():
    training = {"conditions": {"snr_db": [3, 6]}}
    assert trained_at("snr_db", {"start": 0, "steps": 2}, training) == [3, 6]
