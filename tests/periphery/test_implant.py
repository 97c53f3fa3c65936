import subprocess
import sys

import numpy as np
import pytest

import hearsim.base.extras
from hearsim import Listener, Sound
from hearsim.base.errors import InputError
from hearsim.base.seeds import Seed
from hearsim.periphery import Implant
from hearsim.periphery.implant import phast_package as implant_phast
from hearsim.stimuli.sound import rms_pa

PASCALS = 20 * np.log10(1 / 20e-6)


def tone(level_db_spl=65, frequency_hz=1000, duration_ms=60, rate_hz=17_400):
    time_s = np.arange(round(duration_ms * rate_hz / 1000)) / rate_hz
    peak = np.sqrt(2) * rms_pa(level_db_spl)
    return Sound(peak * np.sin(2 * np.pi * frequency_hz * time_s), rate_hz)


def test_pulses_and_spikes_are_those_of_the_package():
    import phast

    sound, fibres = tone(), 2 + 5 * np.arange(640)
    options = {"audio_signal": sound.pascals, "audio_fs": 17_400, "ramp_type": None, "n_jobs": 1}
    _, phases, theirs = phast.ab_e2e(selected_fibers=fibres, binsize=1e-3, **options)
    before_the_end = 1400
    assert not phases[:, 1::2].any()
    np.testing.assert_allclose(
        implant_phast.pulses(sound.pascals, "healthy")[:, :before_the_end],
        phases[:, : 2 * before_the_end : 2],
        rtol=1e-3,
    )
    ours = Implant(fibres=640, channels=8, full_scale_db_spl=PASCALS).neurogram(sound).counts[0]
    expected = theirs.data[:, :60].reshape(8, 80, 60).sum(axis=1)
    # Two nerves of this size differ by about 2 % in their total.
    assert ours.sum() == pytest.approx(expected.sum(), rel=0.08)
    assert np.corrcoef(ours.ravel(), expected.ravel())[0, 1] > 0.95


def test_level_cues_are_kept():
    totals = [Implant(fibres=100).neurogram(tone(level)).counts.sum() for level in (20, 40, 60, 90)]
    assert np.all(np.diff(totals) > 0.15 * np.array(totals[:-1]))


@pytest.mark.parametrize(
    ("frequency_hz", "meaning", "expected_hz"),
    [(1000, "allocation", 1000), (3000, "allocation", 3000), (1000, "place", 1890)],
)
def test_a_tone_lands_at_its_frequency(frequency_hz, meaning, expected_hz):
    # The band from 918 to 1054 Hz is steered between contacts at the places of 1682 and 2028 Hz.
    ear = Implant(fibres=400, channels=25, frequencies=meaning)
    response = ear.neurogram(tone(50, frequency_hz, rate_hz=44_100))
    after_the_onset = response.counts[0, :, 15:].sum(axis=1)
    peak = np.maximum(after_the_onset - after_the_onset.max() / 2, 0)
    centre_hz = np.exp(np.average(np.log(response.cfs_hz), weights=peak))
    assert centre_hz == pytest.approx(expected_hz, rel=0.1)


def test_seeds_and_frozen_noise():
    import phast

    def counts(ear, occasion, subject=0):
        return ear.neurogram(tone(), subject=subject, seed=Seed("s").at(occasion)).counts

    ear, frozen = Implant(fibres=30), Implant(fibres=30, frozen=True)
    first = counts(ear, 1)
    phast.set_seed(7)
    assert np.array_equal(first, counts(ear, 1))
    assert not np.array_equal(first, counts(ear, 2))
    assert np.array_equal(counts(frozen, 1), counts(frozen, 2))
    assert not np.array_equal(counts(frozen, 1), counts(frozen, 1, subject=1))


def test_a_subject_keeps_its_fibres_from_trial_to_trial():
    ear = Implant(fibres=60, low_hz=900, high_hz=1100)

    def by_fibre(subject, seed):
        return ear.neurogram(tone(), subject=subject, seed=seed).counts.sum(axis=(0, 2))

    first = by_fibre(0, 1)
    assert 2 * np.std(first - by_fibre(0, 2)) < np.std(first - by_fibre(1, 2))


def test_losses_nest_whoever_shares_the_pass():
    ear = Implant(fibres=40, low_hz=900, high_hz=1100)
    listeners = [Listener(fibre_loss=loss) for loss in (0, 0.25, 0.75, 1)]
    loud = tone(90)  # At 65 dB SPL the current stays below the threshold of one of these fibres.
    together = [each.counts[0] for each in ear.respond(loud, listeners, 0, Seed.of(1), 1.0)]
    alive = [each.any(axis=1) for each in together]
    assert [each.sum() for each in alive] == [40, 30, 10, 0]
    assert np.all(alive[1] >= alive[2])
    for listener, counts, kept in zip(listeners, together, alive, strict=True):
        assert np.array_equal(counts[kept], together[0][kept])
        assert np.array_equal(counts, ear.neurogram(loud, listener).counts[0])


def test_a_dead_region_is_silent():
    response = Implant(fibres=60).neurogram(tone(), Listener(dead_regions_hz=[800, 1200]))
    dead = (response.cfs_hz > 800) & (response.cfs_hz < 1200)
    assert dead.any()
    assert response.counts[0, ~dead].any()
    assert not response.counts[0, dead].any()


def test_bins_cover_any_sound_and_add_up():
    ear = Implant(fibres=30, channels=3)
    fine, coarse = (ear.neurogram(tone(duration_ms=25), bin_ms=width) for width in (0.2, 10))
    assert (fine.counts.shape, coarse.counts.shape) == ((1, 3, 125), (1, 3, 3))
    assert np.array_equal(np.add.reduceat(fine.counts, [0, 50, 100], axis=2), coarse.counts)
    assert ear.neurogram(Sound(np.zeros(10), 17_400)).counts.shape == (1, 3, 1)


@pytest.mark.parametrize(
    ("settings", "listener", "message"),
    [
        ({"low_hz": 15_000}, {}, "no fibre is in this range"),
        ({"low_hz": 900, "high_hz": 1000, "fibres": 500}, {}, r"only \d+ lie from"),
        ({"fibres": 5, "channels": 6}, {}, "too many for 5 fibres"),
        ({}, {"ohc_health": 0.5}, "cannot represent"),
        ({}, {"fibre_loss": {"low": 0.5}}, "give one fraction"),
    ],
)
def test_what_it_cannot_do_is_refused(settings, listener, message):
    with pytest.raises(ValueError, match=message):
        Implant(**settings).neurogram(tone(), Listener(**listener))


def protocol(observers):
    return {
        "name": "electric",
        "stimulus": {
            "kind": "tone",
            "frequency_hz": 1000,
            "duration_ms": 20,
            "ramp_ms": 2,
            "level_db_spl": "$level_db_spl",
        },
        "periphery": {"kind": "implant", "fibres": 20, "low_hz": 700, "high_hz": 1400},
        "observers": observers,
        "procedure": {
            "kind": "nafc",
            "variable": "level_db_spl",
            "reference": {"level_db_spl": "off"},
            "track": {"kind": "constant", "values": [60], "trials": 4},
        },
    }


def test_every_observer_works_on_it(run):
    learners = ("template", "rate_place", "all_information", "hamacher", "softmax")
    observers = {kind: {"kind": kind, "pairs": 2, "bin_ms": 0.2} for kind in learners}
    observers["energy"] = {"kind": "energy", "bin_ms": 0.2}
    observers["neurometric"] = {"kind": "neurometric", "bin_ms": 0.2, "smoothing_ms": 2}
    trials = run(protocol(observers)).trials
    assert len(trials) == 4 * len(observers)
    assert all(np.argmax(trial.evidence) == trial.target for trial in trials.itertuples())


def test_a_missing_extra_gets_the_install_command(run, monkeypatch):
    monkeypatch.setattr(hearsim.base.extras, "find_spec", lambda module: None)
    with pytest.raises(InputError, match=r"periphery.*pip install phastc.*hearsim\[implant\]"):
        run(protocol({"energy": {"kind": "energy"}}))


def test_the_package_is_not_imported_until_it_is_used():
    code = "import sys, hearsim.periphery; sys.exit('phast' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
