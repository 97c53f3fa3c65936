"""Refusing a protocol whose ear has no channel where its listeners must listen."""

from hearsim.analysis.measure.measure import Measure, ModelAudiogram
from hearsim.periphery.coverage import check_coverage
from hearsim.periphery.periphery import Periphery
from hearsim.procedures.models.coverage import FREQUENCY_KEYS, check_cue
from hearsim.procedures.models.setup import Setup
from hearsim.protocol.cells.cell import Design
from hearsim.protocol.cells.sensation import sensation_parts
from hearsim.stimuli.cue import Band, bands_of, source_bands
from hearsim.stimuli.stimulus import Stimulus


def check_trials(design: Design, setup: Setup) -> bool:
    """Do `check_cue` and return its result. The ear must also cover each sound in dB SL."""
    if (pathway := setup.pathway) is None:
        return True
    keys = {path[-1] for path in design.target.variable_paths if path}
    for_all = check_cue(
        setup,
        design.procedure,
        moves_frequency=not keys.isdisjoint(FREQUENCY_KEYS),
        moves_reference=bool(design.reference.variable_paths),
    )
    for stimulus in (setup.target, setup.reference):
        _check_sensation_levels(stimulus, pathway.periphery, setup.rate_hz, pathway.channel_step)
    return for_all


def check_measure(
    measure: Measure, stimuli: tuple[Stimulus, ...], periphery: Periphery, rate_hz: float
) -> None:
    """Likewise for a measure. `stimuli` are its sound and its clean sound, if it has any."""
    if isinstance(measure, ModelAudiogram):
        _check_audiogram(periphery, measure.frequencies_hz, rate_hz)
    if stimuli:
        sound, clean = stimuli
        bands = bands_of(clean, rate_hz) or bands_of(sound, rate_hz)
        check_coverage(periphery, bands, "the sound that is measured", rate_hz)
    for stimulus in stimuli:
        _check_sensation_levels(stimulus, periphery, rate_hz, 1)


def _check_sensation_levels(
    stimulus: Stimulus, periphery: Periphery, rate_hz: float, step: int
) -> None:
    """A level in dB SL is only as right as the threshold that it refers to."""
    for part in sensation_parts(stimulus):
        if part.source.sl_re == "stimulus":
            bands = source_bands(part.source.unshifted(), rate_hz)
            check_coverage(periphery, bands, "the sound with a `level_db_sl`", rate_hz, step)
        elif part.source.sl_re in ("audiogram", "pta"):
            _check_audiogram(periphery, part.frequencies_hz, rate_hz)


def _check_audiogram(
    periphery: Periphery, frequencies_hz: tuple[float, ...], rate_hz: float
) -> None:
    if periphery.audiogram_needs_channels:
        for hz in frequencies_hz:
            check_coverage(periphery, [Band(hz, 0)], "a tone of the ear's audiogram", rate_hz)
