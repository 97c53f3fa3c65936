"""Spike statistics against the oracle, on the same fibres. `pytest -rP` shows the figures.

Each statistic is a sum over fibres of something measured in a pair of trials. Many pairs of ours
give its mean and its sampling error; the oracle's few pairs must lie within LIMIT such errors.
"""

from functools import cache

import numpy as np
import pytest

from benchmarks import oracle, oracle2014
from hearsim.periphery import Bruce2018, Zilany2014
from hearsim.periphery.listener import FIBRE_TYPES
from hearsim.periphery.nerve.kernels.sector import Sector
from hearsim.stimuli.sound import Sound, rms_pa

CF_HZ, FIBRES, OUR_PAIRS = 1100, 140, 30
# One pair notices a threefold fractional noise only two times in three, and these fibres have most.
ORACLE_PAIRS = {"low": 1, "medium": 1, "high": 4}
LIMIT = 4.0  # With a few hundred statistics, a correct model passes for about nine seeds in ten.
BURSTS_MS = {0: 150, 15: 190, 30: 230, 45: 270, 60: 310}  # onsets by level; each lasts 25 ms
ONSET_MS, OFFSET_MS, END_MS = 400, 550, 700  # of a last tone, at 75 dB SPL
ONSET_EDGES_MS = ONSET_MS + np.array([0, 3, 4, 5, 6, 8, 11, 15, 20, 30, 50, 90, 150])
RECOVERY_EDGES_MS = OFFSET_MS + np.array([0, 5, 50, 100, 150])
FANO_WINDOWS_MS = [10, 140, END_MS]  # each tiles the whole sound
INTERVAL_EDGES_MS = [0, 0.7, 1.4, 2.3, 3.2, 5, 8, 13, 20, 40, np.inf]


def stimulus():
    time_ms = np.arange(100 * END_MS) / 100
    tones = [(level, onset, onset + 25) for level, onset in BURSTS_MS.items()]
    envelope = sum(
        rms_pa(level) * np.clip(np.minimum(time_ms - onset, offset - time_ms) / 2, 0, 1)
        for level, onset, offset in [*tones, (75, ONSET_MS, OFFSET_MS)]
    )
    return Sound(np.sqrt(2) * envelope * np.sin(2 * np.pi * CF_HZ * time_ms / 1000), 100_000)


SOUND = stimulus()


def ear(year, fibre_type):
    layout = {"cfs_hz": [CF_HZ], "fibres": FIBRES, "fibre_shares": {fibre_type: 1}}
    return Zilany2014(**layout) if year == "2014" else Bruce2018(**layout, mapping=year)


def statistics(year, first, second):
    """Of two trials, each a list of the fibres' spike times in seconds."""
    # `cochlea` fires up to half of its fibres in the very first sample, so let that pass.
    skipped_s = 0.02 if year == "2014" else 0
    trains = [times[times > skipped_s] for times in (*first, *second)]
    times_ms = 1000 * np.concatenate(trains)
    train = np.repeat(np.arange(len(trains)), [len(spikes) for spikes in trains])

    def counts(start_ms, stop_ms):
        chosen = (start_ms <= times_ms) & (times_ms < stop_ms)
        return np.bincount(train[chosen], minlength=len(trains)).reshape(2, -1)

    def fano_factor(window_ms):
        starts_ms = range(0, END_MS, window_ms)
        a, b = np.hstack([counts(start_ms, start_ms + window_ms) for start_ms in starts_ms])
        return np.sum((a - b) ** 2) / max(np.sum(a + b), 1)

    steady = (times_ms > ONSET_MS + 10) & (times_ms < OFFSET_MS)
    vector = np.mean(np.exp(2j * np.pi * CF_HZ * times_ms[steady] / 1000))
    intervals_ms = np.diff(times_ms)[np.diff(train) == 0]
    return {
        "spontaneous rate": [counts(0, 150).mean() / (0.15 - skipped_s)],
        "rate by level": [counts(onset, onset + 30).mean() / 0.03 for onset in BURSTS_MS.values()],
        "driven rate": [counts(ONSET_MS, OFFSET_MS).mean() / 0.15],
        "onset": np.histogram(times_ms, ONSET_EDGES_MS)[0],
        "recovery": np.histogram(times_ms, RECOVERY_EDGES_MS)[0],
        "intervals": np.histogram(intervals_ms + 0.005, INTERVAL_EDGES_MS)[0],
        "vector strength": [np.abs(vector)],
        "phase": [np.angle(vector)],
        "Fano factor": [fano_factor(window_ms) for window_ms in FANO_WINDOWS_MS],
    }


def bruce_trials(mapping, fibre_type, count):
    volts, trials = oracle.hair_cell(SOUND.pascals, CF_HZ), [[] for _ in range(count)]
    first_seed = 100_000 * int(mapping) + 10_000 * FIBRE_TYPES.index(fibre_type)
    for fibre in ear(mapping, fibre_type).population().itertuples():
        drive = oracle.synapse_input(volts, fibre, mapping)
        for trial, trains in enumerate(trials):
            seed = first_seed + count * fibre.Index + trial
            times = oracle.synapse(drive, len(volts), fibre, seed).spike_times
            trains.append((np.rint(times * 100_000) + 0.5) / 100_000)
    return trials


def zilany_trials(fibre_type, count):
    np.random.seed(FIBRE_TYPES.index(fibre_type))  # noqa: NPY002  (The package has no other.)
    volts = oracle2014.cochlea_hair_cell(SOUND.pascals, CF_HZ)

    def fibre():
        return oracle2014.cochlea_spikes(oracle2014.cochlea_rate(volts, CF_HZ, fibre_type, True))

    return [[fibre() for _ in range(FIBRES)] for _ in range(count)]


@cache
def oracle_statistics(year, fibre_type):
    settings = fibre_type, 2 * ORACLE_PAIRS[fibre_type]
    trials = zilany_trials(*settings) if year == "2014" else bruce_trials(year, *settings)
    return [statistics(year, *pair) for pair in zip(trials[::2], trials[1::2], strict=True)]


def compare(year, fibre_type, decimate_like):
    """For each statistic: ours, the oracle's, and their difference in sampling errors."""
    if year == "2014":  # The package's shorter filter takes 1 % off the vector strength.
        decimate_like("cochlea")
    model = ear(year, fibre_type)
    pairs = [
        statistics(year, *(model.spike_times(SOUND, seed=2 * pair + trial) for trial in (0, 1)))
        for pair in range(OUR_PAIRS)
    ]
    results = {}
    for name in pairs[0]:
        ours = np.array([pair[name] for pair in pairs])
        theirs = np.mean([pair[name] for pair in oracle_statistics(year, fibre_type)], axis=0)
        error = ours.std(axis=0, ddof=1) * np.sqrt(1 / ORACLE_PAIRS[fibre_type] + 1 / OUR_PAIRS)
        if ours.dtype.kind == "i":
            error = np.maximum(error, 1)  # A bin that is nearly always empty may hold one spike.
        results[name] = ours.mean(axis=0), theirs, (ours.mean(axis=0) - theirs) / error
    return results


@pytest.mark.parametrize("fibre_type", FIBRE_TYPES)
@pytest.mark.parametrize("year", ["2018", "2023", "2014"])
def test_spikes_agree_with_the_oracle(year, fibre_type, decimate_like):
    results = compare(year, fibre_type, decimate_like)
    for name, (ours, theirs, z) in results.items():
        print(f"{name}: {ours.round(3)} against {theirs.round(3)}, |z| <= {np.abs(z).max():.1f}")
    assert not [name for name, (_, _, z) in results.items() if not np.abs(z).max() < LIMIT]


@pytest.mark.parametrize(
    ("year", "fibre_type", "stage", "field", "factor", "statistic"),
    [
        ("2018", "low", "synapse", "weights", [[1.25], [1]], "driven rate"),
        ("2018", "medium", "synapse", "weights", [[1], [2]], "spontaneous rate"),
        ("2018", "high", "synapse", "weights", [[1], [1.25]], "spontaneous rate"),
        ("2018", "high", "synapse", "noise_sd_hz", 3, "Fano factor"),
        ("2018", "high", "terminal", "abs_refractory", 1.25, "intervals"),
        ("2018", "high", "terminal", "rel_refractory", 4, "intervals"),
        ("2014", "medium", "synapse", "weights", 1.25, "driven rate"),
        ("2014", "high", "synapse", "noise_sd_hz", 0.5, "Fano factor"),
    ],
)
def test_comparison_notices_a_wrong_constant(
    year, fibre_type, stage, field, factor, statistic, monkeypatch, decimate_like
):
    sound_bundles = Sector.bundles

    def broken_bundles(sector, seed):
        bundles = sound_bundles(sector, seed)
        bundles[stage][field] *= factor
        return bundles

    monkeypatch.setattr(Sector, "bundles", broken_bundles)
    z = np.abs(compare(year, fibre_type, decimate_like)[statistic][2]).max()
    print(f"|z| = {z:.1f}")
    assert z > LIMIT


@pytest.mark.parametrize("bin_ms", [1, 100])
def test_fibres_are_independent(kind, bin_ms):
    """Over trials, no two fibres covary, and the variance of their sum is the sum of theirs."""
    model, trials = kind(cfs_hz=[4000, 4100], fibres=64, fibre_shares={"high": 1}), 600
    bins = 20 if bin_ms == 1 else 2
    silence = Sound(np.zeros(100 * bin_ms * bins), 100_000)
    counts = np.array(
        [
            [np.bincount((t * 1000 / bin_ms).astype(int), minlength=bins) for t in trains]
            for trains in (model.spike_times(silence, seed=seed) for seed in range(trials))
        ]
    )
    # Millisecond bins of one trial are all but independent; longer ones share the slow noise.
    samples = np.hstack(counts - counts.mean(axis=0)) if bin_ms == 1 else counts.sum(axis=2).T
    n = samples.shape[1]
    correlations = np.corrcoef(samples)[np.triu_indices(len(samples), 1)]
    assert np.abs(correlations).max() < 5 / np.sqrt(n)
    assert abs(samples.sum(axis=0).var() / samples.var(axis=1).sum() - 1) < 4 * np.sqrt(2 / n)
