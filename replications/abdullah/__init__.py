"""Abdullah, Demosthenous and Yasin: the pictures and tables of docs/replications/abdullah.md."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from hearsim import Results
from hearsim.observers import TrainedObserver
from hearsim.procedures import Classification
from hearsim.protocol.protocol import load
from hearsim.protocol.reading.extends import read_protocol
from hearsim.stimuli.corpora.corpus import Item
from replications.abdullah import pictures, tables
from replications.abdullah.retraining import without_reuse
from replications.abdullah.reuse import Reuse
from replications.common import FULL_SIZE, PAPERS, Bench, print_table

PRESET = FULL_SIZE
NOISE_TYPE, SNR, LONG_FRAMES = "abdullah-noise-type", "abdullah-snr", "abdullah-long-frames"
PUBLISHED_FRAMES = 28_728
"""One more than the paper's limit on splits, which MATLAB sets from the number of inputs."""
_CONFUSED = (
    *((NOISE_TYPE, "MRCG, SVM"), (NOISE_TYPE, "AIM, SVM"), (LONG_FRAMES, "AIM 200 ms, SVM")),
    *((SNR, "MRCG, SVM"), (SNR, "MRCG, trees"), (SNR, "AIM, SVM")),
)
_NORMALISED = {"listeners.mrcg.periphery.normalise": True, "listeners.aim": None}
OTHER_READINGS: dict[tuple[str, str], dict[str, Any]] = {
    (SNR, "normalised"): _NORMALISED,
    (NOISE_TYPE, "normalised"): _NORMALISED,
    (LONG_FRAMES, "long-hop"): {
        "conditions.frame_ms": [200],
        "observers.svm.bin_ms": 190,
        "observers.bagged_trees.bin_ms": 190,
    },
}
"""Of what the paper leaves open. Each is run once, on the fixed split."""


def main(bench: Bench) -> None:
    runs = {name: _both_splits(bench, name) for name in (NOISE_TYPE, SNR, LONG_FRAMES)}
    for name, by_split in runs.items():
        accuracy = {split: tables.named(each.accuracy) for split, each in by_split.items()}
        bench.save(pictures.accuracy(accuracy), name)
        print_table(f"{name}: frames correct (%), mean and SD", tables.means(accuracy))
        for split, table in accuracy.items():
            print_table(f"{name}, {split} split", tables.by_class(table), 1)
    for split, each in runs[SNR].items():
        tests = each.view("classifiers")[["listener", "a", "b", "difference", "p_bonferroni"]]
        print_table(f"SNR, {split} split: classifiers", tests, 3)
    anovas = {split: each.view("anova") for split, each in runs[NOISE_TYPE].items()}
    print_table("Noise type: F (partial eta squared)", tables.effects(anovas))
    for split in anovas:
        classifiers = tables.winners(runs[NOISE_TYPE][split].view("classifiers"), "listener")
        print_table(f"Noise type, {split} split: the better classifier", classifiers)
        lengths = tables.winners(runs[LONG_FRAMES][split].view("lengths"), "observer")
        print_table(f"Long frames, {split} split: the better length", lengths)
    bench.save(pictures.confusions(_confusions(runs)), "abdullah-confusions")
    _print_other_readings(bench)
    _print_reuse(bench, runs[NOISE_TYPE])


def _fixed(bench: Bench, name: str, suffix: str, changes: dict[str, Any]) -> Results:
    """The preset `fixed_split`, as overrides, so that it can go with another preset."""
    split = read_protocol(PAPERS / f"{name}.yaml").data["presets"]["fixed_split"]
    return bench.run(name, set={"name": f"{name}-{suffix}", **split, **changes})


def _both_splits(bench: Bench, name: str) -> dict[str, Results]:
    return {"fixed": _fixed(bench, name, "fixed", {}), "random": bench.run(name)}


def _print_other_readings(bench: Bench) -> None:
    for (name, suffix), changes in OTHER_READINGS.items():
        once = _fixed(bench, name, suffix, {"subjects.count": 1, "analyses": None, **changes})
        print_table(f"{name}, {suffix}", tables.by_class(tables.named(once.accuracy)), 1)


def _confusions(runs: dict[str, dict[str, Results]]) -> dict[str, pd.DataFrame]:
    found = {}
    for name, model in _CONFUSED:
        table = tables.named(runs[name]["fixed"].view("confusions"))
        found[f"{'SNR' if name == SNR else 'noise type'}: {model}"] = table[table.model == model]
    return found


def _print_reuse(bench: Bench, by_split: dict[str, Results]) -> None:
    cells = load(PAPERS / f"{NOISE_TYPE}.yaml", bench.preset).cells
    design = next(c.design for c in cells if (c.listener, c.observer) == ("mrcg", "svm"))
    procedure, observer = design.procedure, design.observer.at(None)
    assert isinstance(procedure, Classification)
    assert isinstance(observer, TrainedObserver)
    items = procedure.corpus.items()
    print("Test sentences that leave the paper's number of frames:", *matching_sets(items))
    reuse = Reuse(items, "noise", observer.bin_ms)
    for split, results in by_split.items():
        frames = reuse.marked(tables.named(results.trials))
        best = frames[frames.model == "MRCG, SVM"]
        title = f"Reused noise, {split} split"
        print_table(f"{title}: MRCG, SVM", tables.reuse_by_noise(best), 1)
        if split == "random":  # three recordings a class are too few to resample
            print_table(f"{title}: frames correct (%)", tables.flattery(frames), 1)
        distinct = best[best.subject == 0] if split == "fixed" else best
        retrained = without_reuse(design, distinct, reuse)
        retrained.loc[len(retrained)] = ["mean", *retrained.mean().iloc[1:]]
        print_table(f"{title}: MRCG, SVM retrained (%)", retrained, 1)


def matching_sets(items: Sequence[Item]) -> list[tuple[str, ...]]:
    """The sets of three test sentences that leave the paper's number of 10 ms hops for training."""
    hops: dict[str, int] = {}
    for item in items:
        sentence = item.fields["sentence"]
        hops[sentence] = hops.get(sentence, 0) + 100 * item.frames // item.rate_hz
    spare = sum(hops.values()) - PUBLISHED_FRAMES
    return [test for test in combinations(sorted(hops), 3) if sum(hops[s] for s in test) == spare]
