"""One synthetic task's responses, from which training puts many trials together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsim.base.seeds import Seed
from hearsim.observers.general.maps import BIN_MS, Cells, maps_of, rows_of, stacked
from hearsim.observers.general.tasks import drawn_task
from hearsim.stimuli.stimulus import Stimulus

_PAIRS = (8, 16, 16, 32)
_REFERENCES, _TARGETS = 12, 20
_STEPS_DB = (8, 4, 3)
_HEARD_SD = 1.5


def examples_of(seed: Seed) -> dict[str, NDArray[Any]]:
    """Simulate a task's responses, each as response x row x column.

    `cued` and `uncued` are the practice pairs, and `targets` and `references` are for trials.
    `origin` is subtracted from all of them, so that 16 bits can hold them.
    """
    random = seed.child("task").generator()
    task = drawn_task(random)
    rows, subject = rows_of(tuple(task.ear.channel_cfs_hz)), int(random.integers(2**31))

    def heard(stimulus: Stimulus, *occasion: str | int) -> list[Cells]:
        sound, noise = stimulus.render(seed=seed.at(*occasion)), seed.child("ear").at(*occasion)
        response = task.ear.neurogram(sound, subject=subject, seed=noise, bin_ms=BIN_MS)
        return maps_of(response.counts[..., : round(task.duration_ms / BIN_MS)], rows)

    # Practice is mostly easy, but may be as hard as the trials.
    strength_db = 0.0 if random.random() < 0.7 else -random.uniform(0, 20)
    pair, pairs = task.stimuli(strength_db), int(random.choice(_PAIRS))
    practice, widths = stacked([heard(each, "practice", n) for each in pair for n in range(pairs)])
    cued, uncued = practice[:pairs], practice[pairs:]

    # A staircase with a plain matched filter places the targets near threshold.
    difference = cued - uncued
    cue = difference.mean(axis=0)
    weights = cue * (cue**2 * pairs > 9 * difference.var(axis=0)) / (uncued.var(axis=0) + 0.5)
    least = _HEARD_SD * np.sum(uncued * weights, axis=(1, 2)).std()
    targets, references, strengths_db = [], [], []
    reversals, was_heard, steady = 0, True, task.stimuli(-10)[1] == task.stimuli(0)[1]
    for trial in range(_TARGETS):
        target, reference = task.stimuli(strength_db)
        targets.append(stacked([heard(target, "target", trial)])[0][0])
        strengths_db.append(strength_db)
        usual = uncued.mean(axis=0)
        if not steady or trial < _REFERENCES:
            references.append(stacked([heard(reference, "reference", trial)])[0][0])
            usual = usual if steady else references[-1]
        is_heard = bool(np.sum((targets[-1] - usual) * weights) > least)
        reversals, was_heard = reversals + (is_heard != was_heard), is_heard
        step_db = _STEPS_DB[min(reversals, len(_STEPS_DB) - 1)]
        strength_db = min(0.0, strength_db + (-step_db if is_heard else 1.5 * step_db))
    origin = uncued.mean(axis=0)
    responses = {"cued": cued, "uncued": uncued, "targets": targets, "references": references}
    return {
        **{name: (np.array(each) - origin).astype(np.float16) for name, each in responses.items()},
        "origin": origin,
        "strengths_db": np.array(strengths_db),
        "steady_reference": np.array(steady),
        "cfs_hz": task.ear.channel_cfs_hz,
        "widths": np.array(widths),
        "kind": np.array(task.kind),
    }
