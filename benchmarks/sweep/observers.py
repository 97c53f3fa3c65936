"""Central stages and observers on responses that are ready, with any learning or training."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import cnn
from benchmarks.measure import steady_cpu_s
from benchmarks.sweep.case import (
    Case,
    Recording,
    Row,
    classifying,
    discriminating,
    read,
    run_command,
    timing,
    write_corpus,
)
from hearsim import Pathway, Sound
from hearsim.base.seeds import Seed
from hearsim.central import ForwardMasking
from hearsim.observers.general.observer import LONGEST_MS
from hearsim.observers.observer import Observer
from hearsim.observers.trained import Examples
from hearsim.periphery import Neurogram
from hearsim.periphery.periphery import Periphery

_PAIRS, _GAIN_DB = 2, 3
_LEARNING = {"pairs": _PAIRS, "learn_at": _GAIN_DB}
_LISTENING = {
    "energy": {},
    "neurometric": {"smoothing_ms": 2},
    "template": _LEARNING,
    "rate_place": _LEARNING,
    "all_information": _LEARNING,
    "hamacher": _LEARNING,
    "softmax": _LEARNING,
    "general": _LEARNING,
}
_HEARD = Recording(0.02, 1), Recording(30, 4), Recording(0.3, 400)
_FRAMES = {"input": "frame"}
_TRAINED = {
    "svm": _FRAMES,
    "bagged_trees": _FRAMES,
    "logistic": _FRAMES,
    "cnn": {"network": {"kind": "haro", "width": 1 / 16}, "bin_ms": 10, "epochs": 8}
    | {"batch_size": 12, "validation": 0, "device": "cpu"},
}
_CORPORA = {"16 files of 20 ms": (16, 0.02), "48 files of 1 s": (48, 1)}


def _listening_case(kind: str, given: Recording, folder: Path) -> Case:
    settings = {"kind": kind} | _LISTENING[kind]
    if kind == "general" and 1000 * given.seconds > LONGEST_MS:
        settings["window_ms"] = [0, LONGEST_MS]
    layout = {"kind": "bruce2018", "channels": given.channels, "fibres": 16 * given.channels}
    observer, ear = Observer.model_validate(settings), Periphery.model_validate(layout)
    sound = read(path := given.write(folder))
    louder = Sound(sound.pascals * 10 ** (_GAIN_DB / 20), sound.rate_hz)
    respond = observer.at_end_of(Pathway(ear)).respond
    pairs = [
        (respond(louder, seed=2 * n), respond(sound, seed=2 * n + 1))
        for n in range(observer.practice_pairs or 1)
    ]
    responses = 2 * observer.practice_pairs + 2
    return Case(
        lambda: observer.evidence(pairs[0], observer.learn(pairs.__getitem__), Seed("1")),
        f"`bruce2018` making its {responses} responses",
        timing(partial(ear.neurogram, sound, bin_ms=observer.bin_ms), responses),
        run_command(discriminating(path, layout, settings, _GAIN_DB), folder),
    )


def _stage_case(given: Recording, folder: Path) -> Case:
    layout = {"kind": "bruce2018", "channels": given.channels, "fibres": 16 * given.channels}
    stage, path = ForwardMasking(), given.write(folder)
    respond = partial(Periphery.model_validate(layout).neurogram, read(path))
    protocol = discriminating(path, layout, {"kind": "energy"}, _GAIN_DB)
    return Case(
        partial(stage.process, respond(), Seed("1")),
        "`bruce2018` making the response",
        timing(respond, 1),
        run_command(protocol | {"central": [{"kind": stage.kind}]}, folder),
    )


class _Heard(Examples):
    def __init__(self, paths: list[Path], ear: Periphery, bin_ms: float) -> None:
        self.responses = [ear.neurogram(read(path), bin_ms=bin_ms) for path in paths]
        self.classes, self.labels = np.unique([p.parent.name for p in paths], return_inverse=True)
        self.groups = np.arange(len(paths))

    def __getitem__(self, index: int) -> Neurogram:
        return self.responses[index]


def _scikit_learn_s(kind: str, training: _Heard, test: _Heard) -> float:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    rows, tested = (np.hstack([r.counts[0] for r in each.responses]).T for each in (training, test))
    labels = np.repeat(training.labels, len(rows) // len(training))
    model = {
        "svm": SVC(kernel="linear", C=1 / rows.shape[1]),
        "bagged_trees": RandomForestClassifier(30, random_state=1),
        "logistic": LogisticRegression(max_iter=10_000),
    }[kind]
    pipeline = make_pipeline(StandardScaler(), model)
    return steady_cpu_s(lambda: pipeline.fit(rows, labels).predict(tested))


def _torch_s(observer: Observer, training: _Heard) -> float:
    shape, layers = observer.input_shape(training[0]), observer.network.thinned()[1]
    return observer.epochs * len(training) / cnn.plain_rate(layers, shape, observer.batch_size, 3)


def _trained_case(kind: str, files: int, seconds: float, folder: Path) -> Case:
    observer = Observer.model_validate(settings := {"kind": kind} | _TRAINED[kind])
    layout = {"kind": "gammatone", "channels": 64} if kind == "cnn" else {"kind": "mrcg"}
    corpus = write_corpus(folder, files, seconds)
    hear = partial(_Heard, ear=Periphery.model_validate(layout), bin_ms=observer.bin_ms)
    test, training = hear(corpus[: files // 4]), hear(corpus[files // 4 :])

    def train_and_test() -> object:
        memory = observer.tested(observer.train(training, Seed("1")))
        return [observer.class_scores(response, memory) for response in test.responses]

    baseline = (
        ("PyTorch, training alone", partial(_torch_s, observer, training))
        if kind == "cnn"
        else ("scikit-learn, on the float32 values", partial(_scikit_learn_s, kind, training, test))
    )
    return Case(
        train_and_test, *baseline, run_command(classifying(corpus, layout, settings), folder)
    )


def rows() -> Iterator[Row]:
    for given in _HEARD:
        yield Row("central", "forward_masking", str(given), partial(_stage_case, given))
    for kind in _LISTENING:
        for given in _HEARD:
            yield Row("observer", kind, str(given), partial(_listening_case, kind, given))
    for kind in _TRAINED:
        for name, corpus in _CORPORA.items():
            yield Row("observer", kind, name, partial(_trained_case, kind, *corpus))
