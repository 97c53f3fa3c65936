"""Training the general observer's network on odd-one-out trials, with practice and without."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from hearsim.base.seeds import Seed
from hearsim.observers.cnn.modules import one_thread
from hearsim.observers.general.maps import rows_of
from hearsim.observers.general.network import SHAPES, Weights, attention, contrast, oddness
from hearsim.observers.observer import Memory

_LEARNING_RATE, _WARM_UP_STEPS, _WEIGHT_DECAY, _LARGEST_GRADIENT = 4e-3, 50, 0.05, 0.5
_FOILS = 8
"""How many trials each target is put into."""
_LOG_ODDS_PER_SD = 1.2
_MOMENTS = ("first", "second")


def initial_state(seed: Seed) -> Memory:
    state: dict[str, Any] = {"step": np.array(0)}
    for name, shape in SHAPES.items():
        gain = 0.1 if name == "output" else 0.3 if name.startswith(("by_", "bias")) else 0.7
        sd = gain / math.sqrt(max(shape[0], 9))
        state[name] = seed.child(name).generator().normal(0, sd, shape).astype(np.float32)
        state |= {f"{moment}.{name}": np.zeros(shape, np.float32) for moment in _MOMENTS}
    return state


def _cells(task: Memory, name: str, which: Any = slice(None)) -> Any:
    return torch.from_numpy(task[name][which]).float() + torch.from_numpy(task["origin"])


def practised_trials(weights: Weights, task: Memory, random: np.random.Generator) -> Tensor:
    """Log odds, trial x interval, with the target first."""
    pairs = len(task["cued"])
    used = pairs if random.random() < 0.7 else random.integers(4, pairs)
    which = random.permutation(pairs)[:used]
    cued, uncued = _cells(task, "cued", which), _cells(task, "uncued", which)
    rows = rows_of(tuple(task["cfs_hz"]))
    given = contrast(cued.numpy(), uncued.numpy(), rows, task["widths"].tolist()).tensors(torch)
    attending = attention(torch, weights, given, uncued)
    targets, references = (
        attending.scores(torch, _cells(task, n)) for n in ("targets", "references")
    )
    target = np.repeat(np.arange(len(targets)), _FOILS)
    if task["steady_reference"]:
        foils = random.random((len(target), len(references))).argsort(axis=1)[:, :2]
    else:  # Each target has one reference of its own.
        foils = target[:, None]
    scores = torch.column_stack([targets[target], references[foils]])
    return _LOG_ODDS_PER_SD * scores


def unpractised_trial(weights: Weights, task: Memory, random: np.random.Generator) -> Tensor:
    """Return the log odds for one trial without practice, which needs a stronger target."""
    easier = np.argsort(-task["strengths_db"], kind="stable")[: 3 * len(task["targets"]) // 5]
    others = random.permutation(len(task["references"]))[: 2 if random.random() < 0.85 else 3]
    if task["steady_reference"]:
        target = _cells(task, "targets", [random.choice(easier)])
        cells = torch.cat([target, _cells(task, "references", others)])
    else:
        first, *rest = random.permutation(len(task["cued"]))[: 1 + len(others)]
        cells = torch.cat([_cells(task, "cued", [first]), _cells(task, "uncued", rest)])
    rows = rows_of(tuple(task["cfs_hz"]))
    odds: Tensor = oddness(torch, weights, cells.numpy(), rows, task["widths"].tolist())
    return odds[None]


def _loss(log_odds: Tensor) -> Tensor:
    """The cross-entropy, but growing slowly for gross errors, as from a scale of few pairs."""
    return (3 * torch.log1p(-log_odds.log_softmax(1)[:, 0] / 3)).mean()


def gradient(weights: Weights, tasks: Sequence[Memory], seed: Seed) -> Memory:
    """Return the loss's gradient on trials of these tasks, the first also without practice."""
    free = {name: torch.tensor(weights[name], requires_grad=True) for name in SHAPES}
    random = seed.generator()
    with one_thread():
        for number, task in enumerate(tasks):
            loss = _loss(practised_trials(free, task, random))
            if number == 0:
                loss = loss + _loss(unpractised_trial(free, task, random)) / 2
            (loss / len(tasks)).backward()  # type: ignore[no-untyped-call]
    return {name: np.asarray(each.grad) for name, each in free.items()}


def stepped(state: Memory, gradients: Sequence[Memory], steps: int) -> Memory:
    """Take one more step of AdamW, whose learning rate falls to 0 by the last step."""
    step, arrays = int(state["step"]), {name: torch.tensor(each) for name, each in state.items()}
    mean = [torch.tensor(np.mean([each[name] for each in gradients], axis=0)) for name in SHAPES]
    length = math.hypot(*(float(each.norm()) for each in mean))
    if not math.isfinite(length):
        raise FloatingPointError(f"the gradient is not finite at step {step}")
    first, second = ([arrays[f"{moment}.{name}"] for name in SHAPES] for moment in _MOMENTS)
    # Adam is called as a function, since its class takes seconds to import the compiler.
    adam(
        [arrays[name] for name in SHAPES],
        [each / max(1, length / _LARGEST_GRADIENT) for each in mean],
        first,
        second,
        [],
        [torch.tensor(float(step)) for _ in SHAPES],
        fused=True,
        decoupled_weight_decay=True,
        amsgrad=False,
        beta1=0.9,
        beta2=0.99,
        lr=_LEARNING_RATE * min((step + 1) / _WARM_UP_STEPS, 1, 1.5 * (1 - step / steps)),
        weight_decay=_WEIGHT_DECAY,
        eps=1e-8,
        maximize=False,
    )
    return {name: each.numpy() for name, each in arrays.items()} | {"step": np.array(step + 1)}


@torch.no_grad()
def accuracy(state: Memory, task: Memory, seed: Seed) -> tuple[float, float]:
    """The share of a task's trials that are answered rightly, with practice and without."""
    weights, random = {name: torch.tensor(state[name]) for name in SHAPES}, seed.generator()
    practised = practised_trials(weights, task, random).argmax(1)
    unpractised = torch.cat([unpractised_trial(weights, task, random).argmax(1) for _ in range(4)])
    return float((practised == 0).float().mean()), float((unpractised == 0).float().mean())
