"""A protocol is refused if its cue lies where the ear has no channel."""

import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

from hearsim import InputError
from hearsim.periphery import Bruce2018
from hearsim.periphery.coverage import check_coverage
from hearsim.protocol.protocol import load
from hearsim.protocol.reading.extends import read_protocol
from hearsim.stimuli import Tone
from hearsim.stimuli.cue import Band, cue_of

SPARSE = {"kind": "bruce2018", "channels": 16, "low_hz": 250, "high_hz": 8000, "fibres": 320}
ON_HZ, BETWEEN_HZ, PAST_HZ = 4000, 3564, 12_000
NOISE = {"kind": "noise", "duration_ms": 100, "level_db_spl": 50}
SPECS = [
    path
    for path in sorted(Path(__file__).parents[2].glob("specs/**/*.yaml"))
    if "kind: tone" in path.read_text()
]


def tone(frequency_hz, level_db_spl="$x", **more):
    timing = {"duration_ms": 100, "ramp_ms": 10}
    return (
        {"kind": "tone", "frequency_hz": frequency_hz, "level_db_spl": level_db_spl} | timing | more
    )


def protocol(stimulus, periphery=SPARSE, reference="off", value=0, **sections):
    track = {"kind": "constant", "values": [value], "trials": 1}
    return {
        "name": "coverage",
        "stimulus": stimulus,
        "periphery": periphery,
        "observers": {"o": {"kind": "energy", "bin_ms": 10}},
        "procedure": {
            "kind": "nafc",
            "variable": "x",
            "reference": {"x": reference},
            "track": track,
        },
    } | sections


def narrow_cues(hz):
    band = NOISE | {"centre_hz": hz, "bandwidth_hz": 50, "level_db_spl": "$x"}
    harmonic = {"kind": "harmonic_complex", "f0_hz": hz / 4, "duration_ms": 100}
    return [
        tone(hz),
        band,
        {"kind": "mix", "parts": [tone(1000, 60), tone(hz), NOISE]},
        {"kind": "in_noise", "signal": tone(hz, 0), "noise": NOISE, "snr_db": "$x"},
        {"kind": "masker_probe", "masker": tone(1000, 60), "probe": tone(hz), "delay_ms": 5},
        {"kind": "am", "carrier": tone(hz, 15), "modulation_hz": 8, "depth_db": "$x"},
        {"kind": "rove", "stimulus": tone(hz), "parameter": "gain_db", "plus_minus": 3},
        harmonic | {"lowest_harmonic": 4, "highest_harmonic": 4, "level_db_spl": "$x"},
    ]


def remedy(spec):
    with pytest.raises(InputError, match=r"periphery\.(channels|low_hz|high_hz)") as refusal:
        load(spec)
    return {key: int(value) for key, value in re.findall(r"`(\w+): (\d+)`", str(refusal.value))}


@pytest.mark.parametrize("hz", [BETWEEN_HZ, PAST_HZ, 160])
def test_a_narrow_cue_off_the_channels_is_refused_and_the_remedy_works(hz):
    for stimulus in narrow_cues(hz):
        load(protocol(stimulus, SPARSE | remedy(protocol(stimulus))))


def test_a_cue_on_a_channel_or_with_channels_listed_by_hand_is_accepted():
    for stimulus in narrow_cues(ON_HZ):
        load(protocol(stimulus))
    load(protocol(tone(PAST_HZ), {"kind": "bruce2018", "cfs_hz": [1000], "fibres": 10}))


@pytest.mark.parametrize(
    "stimulus",
    [
        NOISE | {"level_db_spl": "$x"},
        {"kind": "click", "level_db_spl": "$x", "pad_ms": [0, 20]},
        {"kind": "am", "carrier": NOISE, "modulation_hz": 8, "depth_db": "$x"},
        {"kind": "harmonic_complex", "f0_hz": 110, "duration_ms": 100, "level_db_spl": "$x"},
        {"kind": "mix", "parts": [tone(PAST_HZ, 60), tone(ON_HZ)]},
        tone(BETWEEN_HZ, duration_ms=1, ramp_ms=0.5, pad_ms=[0, 20]),
    ],
)
def test_a_broad_cue_needs_no_dense_channels(stimulus):
    assert load(protocol(stimulus)).cells


@pytest.mark.parametrize(
    ("stimulus", "reference"),
    [
        (tone(ON_HZ, 60, shift_percent="$x"), 0),
        ({"kind": "fm", "carrier": tone(ON_HZ, 60), "modulation_hz": 4, "deviation_hz": "$x"}, 0),
        (
            {"kind": "rove", "stimulus": tone(ON_HZ), "parameter": "frequency_hz", "factor": 1.2},
            "off",
        ),
        ({"kind": "am", "carrier": tone(ON_HZ, 60), "modulation_hz": 400, "depth_db": "$x"}, "off"),
    ],
)
def test_a_channel_on_the_tone_is_not_enough_if_the_cue_lies_beside_it(stimulus, reference):
    value = 1 if reference == 0 else 0
    changes = remedy(protocol(stimulus, SPARSE, reference, value))
    load(protocol(stimulus, SPARSE | changes, reference, value))


@pytest.mark.parametrize(
    "ear",
    [
        SPARSE | {"kind": "zilany2014"},
        {"kind": "gammatone", "channels": 8, "low_hz": 250, "high_hz": 8000},
        {"kind": "mrcg", "channels": 8},
        {"kind": "aim"},
    ],
)
@pytest.mark.parametrize("hz", [7100, PAST_HZ])
def test_every_ear_with_channels_is_checked(ear, hz):
    hz = 6200 if (ear["kind"], hz) == ("mrcg", 7100) else hz
    load(protocol(tone(hz), ear | remedy(protocol(tone(hz), ear))))


def test_a_track_of_the_frequency_needs_channels_beyond_the_one_on_which_it_starts():
    spec = protocol(tone("$x", "$level"), conditions={"level": [20]})
    track = {"kind": "staircase", "start": ON_HZ, "steps": 100}
    spec["procedure"] |= {"reference": {"level": "off"}, "easier": "lower", "track": track}
    assert "channels" in remedy(spec)


def test_an_implant_needs_fibres_where_its_processor_sends_the_cue():
    pytest.importorskip("phast")
    ear = {"kind": "implant", "low_hz": 300, "high_hz": 1000, "fibres": 100}
    load(protocol(tone(4000), ear | remedy(protocol(tone(4000), ear))))


def test_a_recording_of_a_tone_is_a_tone(tmp_path):
    soundfile.write(
        tmp_path / "a.wav", np.sin(2 * np.pi * BETWEEN_HZ * np.arange(4410) / 44_100), 44_100
    )
    stimulus = {"kind": "file", "path": str(tmp_path / "a.wav"), "level_db_spl": "$x"}
    assert "channels" in remedy(protocol(stimulus))


def test_an_observer_that_skips_channels_is_held_to_those_that_it_reads():
    ear, cue = Bruce2018(), [Band(BETWEEN_HZ, 0)]
    check_coverage(ear, cue, "the tone", 100_000)
    with pytest.raises(InputError, match="one channel in 10"):
        check_coverage(ear, cue, "the tone", 100_000, channel_step=10)


def test_a_threshold_in_quiet_and_a_measure_need_their_sounds_covered():
    masker = tone(BETWEEN_HZ, None, level_db_sl=20, sl_re="stimulus")
    assert remedy(protocol({"kind": "mix", "parts": [masker, tone(ON_HZ)]}))
    measured = {"name": "m", "stimulus": tone(PAST_HZ, 60), "periphery": SPARSE}
    assert "high_hz" in remedy(measured | {"measures": {"m": {"kind": "nsim"}}})


def test_the_refusal_names_the_line_and_the_condition(tmp_path):
    spec = protocol(tone("$hz"), conditions={"hz": [ON_HZ, BETWEEN_HZ]})
    (path := tmp_path / "p.yaml").write_text(yaml.safe_dump(spec))
    line = path.read_text().splitlines().index("  channels: 16") + 1
    with pytest.raises(InputError, match=rf"p\.yaml:{line}\b.*hz = 3564"):
        load(path)


@pytest.mark.parametrize("frequency_hz", [500, 4000])
def test_the_limit_lies_where_the_ear_has_lost_about_3_db(frequency_hz):
    """The loss is that of the linear response, averaged over the two sides of a channel."""
    ear = Bruce2018(channels=1, low_hz=frequency_hz, high_hz=frequency_hz)

    def is_accepted(hz):
        try:
            check_coverage(ear, [Band(hz, 0)], "the tone", 100_000)
        except InputError:
            return False
        return True

    def response_db(hz):
        sound = Tone.model_validate(tone(hz, -20)).render()
        return 10 * np.log10(np.mean(ear.hair_cells(sound) ** 2))

    accepted = list(filter(is_accepted, (frequency_hz * np.linspace(0.9, 1.1, 201)).tolist()))
    loss_db = response_db(frequency_hz) - np.mean([response_db(accepted[at]) for at in (0, -1)])
    assert loss_db == pytest.approx(3, abs=0.7)


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)
def test_no_bundled_protocol_needs_its_tone_to_fall_on_a_channel(path):
    if "implant" in path.read_text():
        pytest.importorskip("phast")
    for preset in (None, *read_protocol(path).data["presets"]):
        for design in {cell.design for cell in load(path, preset).cells}:
            setup = design.at(design.first_value)
            ear, cue = (
                setup.pathway.periphery,
                cue_of(setup.target, setup.reference, design.rate_hz),
            )
            check_coverage(ear, [band._replace(travel_hz=0) for band in cue], "the cue", 100_000)


@pytest.mark.parametrize("frequency_hz", [BETWEEN_HZ, PAST_HZ])
def test_a_sound_that_is_played_only_in_training_must_be_covered_too(frequency_hz):
    def trained_at(hz):
        training = {"stimulus": tone("$hz"), "conditions": {"hz": [ON_HZ, hz]}}
        return protocol(tone(ON_HZ), observers={"o": {"kind": "logistic", "training": training}})

    load(trained_at(2000))
    with pytest.raises(InputError, match=f"in training, .* lies at about {frequency_hz} Hz"):
        load(trained_at(frequency_hz))
