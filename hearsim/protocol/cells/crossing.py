"""Crossing listeners, observers, conditions and subjects into cells."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

from hearsim.base.errors import ParameterError, inside
from hearsim.base.seeds import Seed
from hearsim.procedures.procedure import Procedure
from hearsim.protocol.cells.builder import MAX_CELLS, Builder
from hearsim.protocol.cells.cell import Cell, Design
from hearsim.protocol.cells.names import overridden
from hearsim.protocol.training.build import TrainingBuilder


def cross(builder: Builder, trainings: TrainingBuilder) -> list[Cell]:
    """All cells of the protocol. A cell is crossed only with the conditions that it reads."""
    outline, scope = builder.outline, builder.scope
    reads = {
        (listener, observer): scope.reads(
            outline.stimulus,
            outline.procedure,
            builder.written(listener, "periphery")[1],
            builder.written(listener, "central")[1],
            builder.listeners[listener].settings,
            *trainings.read(observer),
        )
        for listener, observer in product(builder.listeners, outline.observers)
    }
    count = outline.subjects.count * sum(
        math.prod(len(scope.levels[name]) for name in names) for names in reads.values()
    )
    if count > MAX_CELLS:
        raise ParameterError(
            "conditions", f"the protocol has {count:,} cells; the limit is {MAX_CELLS:,}"
        )
    cells, folds, seeds = [], dict[tuple[str, int], Procedure](), cache(outline.subject_seeds)
    for (listener, observer), names in reads.items():
        for values, columns in builder.combinations(listener, names):
            row, shared = {"listener": listener, "observer": observer, **columns}, None
            for subject in range(outline.subjects.count):
                if builder.exclusion.covers({**row, "subject": subject}):
                    continue
                design = shared = shared or _design(builder, trainings, listener, observer, values)
                fold = design.procedure.content_key, outline.subjects.variant("fold", subject)
                if fold not in folds:
                    with inside("procedure"):
                        folds[fold] = design.procedure.for_fold(fold[1], Seed.of(outline.seed))
                if folds[fold].content_key != fold[0]:
                    design = replace(design, procedure=folds[fold])
                fibres, noise, weights = seeds(subject)
                own = fibres, noise.at(design.stimulus_reads), weights
                cells.append(Cell(listener, observer, subject, columns, design, *own))
    return cells


def _design(
    builder: Builder,
    trainings: TrainingBuilder,
    listener: str,
    observer: str,
    values: Mapping[str, Any],
) -> Design:
    procedure = builder.procedure(values)
    return Design(
        builder.stimulus(values, procedure),
        builder.stimulus(overridden(values, procedure.reference), procedure),
        builder.pathway(listener, values),
        builder.observer(observer, values),
        procedure,
        builder.outline.rate_hz,
        builder.stimulus_reads(values),
        trainings.plan(observer, listener, values, procedure),
    )
