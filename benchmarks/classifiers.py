"""Training on Abdullah's set: 12 NOIZEUS sentences in 9 noises, frame by frame."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.measure import cpu_s
from hearsim.base.seeds import Seed
from hearsim.observers.classifiers.bagged_trees import BaggedTrees
from hearsim.observers.classifiers.logistic import Logistic
from hearsim.observers.classifiers.svm import Svm
from hearsim.observers.trained import Examples
from hearsim.periphery import Neurogram
from hearsim.periphery.features.aim import Aim
from hearsim.periphery.features.mrcg import Mrcg
from hearsim.stimuli.sound import Sound

_SENTENCES = 12
_OBSERVERS = {
    "svm, linear": Svm(input="frame"),
    "svm, quadratic": Svm(input="frame", kernel="quadratic"),
    "bagged_trees": BaggedTrees(input="frame"),
    "logistic": Logistic(input="frame"),
}


class _Noizeus(Examples):
    def __init__(self, root: Path, ear: Mrcg | Aim) -> None:
        folders = [root / "clean", *sorted(root.glob("*_0dB"))]
        paths = [path for each in folders for path in sorted(each.glob("*.wav"))[:_SENTENCES]]
        self.responses = [ear.neurogram(Sound.read(p, full_scale_db_spl=90)) for p in paths]
        self.classes = [folder.name for folder in folders]
        self.labels, self.groups = np.divmod(np.arange(len(paths)), _SENTENCES)

    def __getitem__(self, index: int) -> Neurogram:
        return self.responses[index]


def _libsvm_s(examples: _Noizeus) -> float:
    """`SVC(kernel="linear")` on every ninth pair of classes, scaled up to all."""
    frames = [response.counts[0].T for response in examples.responses]
    rows, labels = (
        scale(np.vstack(frames).astype(float)),
        np.repeat(examples.labels, [*map(len, frames)]),
    )
    rows /= np.sqrt(rows.shape[1])
    pairs = np.transpose(np.triu_indices(len(examples.classes), 1))
    chosen = [np.isin(labels, pair) for pair in pairs[4::9]]
    with threadpool_limits(1):
        times = [cpu_s(partial(SVC(kernel="linear").fit, rows[c], labels[c])) for c in chosen]
    return len(pairs) * float(np.mean(times))


def main() -> None:
    if not (root := Path(os.environ.get("HEARSIM_DATA", ""), "noizeus")).is_dir():
        print("skipped: it needs NOIZEUS in $HEARSIM_DATA/noizeus")
        return
    for ear in (Mrcg(), Aim()):
        examples = _Noizeus(root, ear)
        values, frames = np.hstack([each.counts[0] for each in examples.responses]).shape
        print(f"{ear.kind}: {frames:,} frames of {values} values")
        for name, observer in _OBSERVERS.items():
            took_s = cpu_s(partial(observer.train, examples, Seed("1")))
            shape = 1, values, frames // len(examples)
            guess_s = observer.training_s(len(examples), shape, len(examples.classes))
            print(f"  {name:24}{took_s:7.1f} s   its training_s(): {guess_s:.1f} s", flush=True)
        print(f"  {'plain linear SVC':24}{_libsvm_s(examples):7.1f} s", flush=True)
