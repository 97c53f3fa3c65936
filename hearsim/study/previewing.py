"""`hearsim preview`: writes example intervals as WAV files and figures."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from hearsim.base.errors import InputError
from hearsim.base.plugins import PluginFiles
from hearsim.engine.cache.cache import Cache
from hearsim.engine.graph import Graph
from hearsim.engine.nodes.node import Context
from hearsim.protocol.cells.cell import described
from hearsim.protocol.protocol import Protocol, Spec
from hearsim.protocol.reading.overrides import Overrides
from hearsim.report.figures.canvas import encoded
from hearsim.report.figures.intervals import interval_pictures
from hearsim.report.figures.sketches import Example, sketch_interval
from hearsim.stimuli.sound import REFERENCE_PA, resample
from hearsim.study.examples import Played, TrialExample, choices
from hearsim.study.experiment import checked

_MAX_STIMULI = 6
_MAX_LISTENERS = 3
_MAX_AIDS = 6
_PLAYBACK_HZ = 48_000
_PEAK = 0.5


class Preview(NamedTuple):
    """The files that `preview` wrote, and their calibration."""

    files: list[Path]
    full_scale_db_spl: float
    """The level that an RMS of 1 stands for. All WAV files share it, so level differences are
    kept."""


def preview(
    spec: Spec,
    *,
    preset: str | None = None,
    set: Overrides = (),
    plugin: PluginFiles = (),
    cache: str | PathLike[str] | None = None,
    output: str | PathLike[str] | None = None,
) -> Preview:
    """Write two example intervals for each of a few conditions, and a figure of each pair.

    If listeners wear hearing aids, the output of each aid is written too.
    """
    protocol = checked(spec, preset, set, plugin)
    if not protocol.cells:
        raise InputError(f"{protocol.document.source} has no procedure, and so no intervals")
    context, graph, found = Context(Cache.at(cache)), Graph(protocol), []
    for number, choice in enumerate(choices(protocol, graph, _MAX_STIMULI, _MAX_LISTENERS), 1):
        assert isinstance(choice, TrialExample)
        found.append((str(number), described(choice.labels), choice.play(context)))
        aided = islice(_aided_examples(protocol, choice, context), _MAX_AIDS)
        found += [(f"{number}-aid{place}", *each) for place, each in enumerate(aided, start=1)]
    folder = Path(output or f"{protocol.schema}-preview")
    folder.mkdir(parents=True, exist_ok=True)
    peak_pa = max(np.abs(each.sound.pascals).max() for *_, pair in found for each in pair)
    full_scale_pa = (peak_pa or 1.0) / _PEAK
    files = []
    for stem, title, pair in found:
        for place, (name, sound, _) in enumerate(pair, start=1):
            # A class name can be any text, which may not be valid in a file name.
            name = name if name.isidentifier() else f"recording-{place}"
            samples = resample(sound.pascals, sound.rate_hz, _PLAYBACK_HZ) / full_scale_pa
            files.append(folder / f"{stem}-{name}.wav")
            soundfile.write(files[-1], samples, _PLAYBACK_HZ, subtype="PCM_24")
        files.append(folder / f"{stem}.png")
        (picture,) = interval_pictures([Example(title, [sketch_interval(*each) for each in pair])])
        files[-1].write_bytes(encoded(picture.draw(), "png"))
    return Preview(files, 20 * math.log10(full_scale_pa / REFERENCE_PA))


def _aided_examples(
    protocol: Protocol, choice: TrialExample, context: Context
) -> Iterator[tuple[str, list[Played]]]:
    """Yield a title and the example's sounds at the eardrum, once for each distinct hearing aid."""
    reads, seen = next(iter(choice.cells.values())).design.stimulus_reads, {""}
    variable = {protocol.variable: choice.value} if protocol.variable else {}
    for cell in protocol.cells:
        listener = cell.design.pathway.listener.at(choice.value)
        if cell.design.stimulus_reads == reads and listener.aid_key not in seen:
            seen.add(listener.aid_key)
            played = replace(choice, cells={cell.listener: cell}).play(context)
            title = described({"aided listener": cell.listener, **cell.columns, **variable})
            yield title, [each._replace(sound=listener.aided(each.sound)) for each in played]
