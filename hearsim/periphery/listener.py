"""Hearing profiles."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PlainSerializer,
    PlainValidator,
    Tag,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from hearsim.base.component import Parameters
from hearsim.base.errors import InputError, ParameterError, inside, suggest
from hearsim.base.hashing import digest
from hearsim.base.methods import (
    Citation,
    MethodsContext,
    amount,
    by_frequency,
    listed,
    number,
    percent,
    sentences,
)
from hearsim.base.units import FloatArray, Fraction, NonNegative, Number, Positive
from hearsim.periphery.audiograms.audiogram import NO_LOSS, STANDARD_AUDIOGRAMS, Audiogram
from hearsim.periphery.audiograms.files import AudiogramFile
from hearsim.stimuli.aids.aid import Aid, HearingLevels
from hearsim.stimuli.aids.threshold import input_threshold_db_spl
from hearsim.stimuli.sound import Sound

_BISGAARD = Citation(
    "Bisgaard, N.; Vlaming, M. S. M. G.; Dahlquist, M.",
    2010,
    "Standard audiograms for the IEC 60118-15 measurement procedure",
    "Trends in Amplification 14, 113-120",
)
_SMALT = Citation(
    "Smalt, C. J.; Heinz, M. G.; Strickland, E. A.",
    2014,
    "Modeling the time-varying and level-dependent effects of the medial olivocochlear reflex in "
    "auditory nerve responses",
    "Journal of the Association for Research in Otolaryngology 15, 159-173",
)

FIBRE_TYPES = ("low", "medium", "high")
_USUAL_OHC_SHARE = 2 / 3


class LossByType(Parameters):
    """The fraction of fibres lost, by spontaneous rate."""

    low: Fraction = 0.0
    """The fraction lost of the fibres with a low spontaneous rate."""
    medium: Fraction = 0.0
    """The fraction lost of the fibres with a medium spontaneous rate."""
    high: Fraction = 0.0
    """The fraction lost of the fibres with a high spontaneous rate."""


def _form(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "<by range>"
    return "<by type>" if isinstance(value, Mapping | LossByType) else "<number>"


_Overall = Annotated[Fraction, Tag("<number>")]
_ByType = Annotated[LossByType, Tag("<by type>")]


def _by_type(loss: float | LossByType) -> tuple[float, ...]:
    if isinstance(loss, LossByType):
        return tuple(getattr(loss, name) for name in FIBRE_TYPES)
    return (loss,) * len(FIBRE_TYPES)


class LossInRange(Parameters):
    """Fibres lost between two characteristic frequencies, both included."""

    from_hz: NonNegative = 0.0
    """The lower edge. Where two ranges meet, the edge belongs to the upper one."""
    to_hz: Positive | None = None
    """The upper edge; by default the base of the cochlea."""
    loss: Annotated[
        _Overall | _ByType,
        Discriminator(lambda value: _form(value).replace("by range", "number")),
    ]
    """The fraction lost: one number, or one each for `low`, `medium` and `high`."""

    @property
    def edges_hz(self) -> tuple[float, float]:
        return self.from_hz, self.to_hz or np.inf

    @model_validator(mode="after")
    def _check_edges(self) -> Self:
        _rising(self.edges_hz)
        return self


def _rising(edges_hz: tuple[float, float]) -> tuple[float, float]:
    if edges_hz[0] >= edges_hz[1]:
        raise ValueError(
            f"{edges_hz[0]:g} to {edges_hz[1]:g} Hz is no range; put the lower frequency first"
        )
    if edges_hz[1] < 20:
        raise ValueError(f"{edges_hz[1]:g} Hz is below the range of hearing; is it in kHz?")
    return edges_hz


def _apart(ranges: tuple[LossInRange, ...]) -> tuple[LossInRange, ...]:
    for (_, one), (index, other) in combinations(enumerate(ranges), 2):
        lows, highs = zip(one.edges_hz, other.edges_hz, strict=True)
        if max(lows) < min(highs) and np.dot(_by_type(one.loss), _by_type(other.loss)):
            raise ParameterError(
                (index,), f"overlaps an earlier range above {max(lows):g} Hz, for the same fibres"
            )
    return ranges


def _within(cfs_hz: FloatArray, edges_hz: tuple[float, float]) -> NDArray[np.bool_]:
    slack = 1 + 1e-9  # a channel that is computed to lie on an edge
    return (cfs_hz * slack >= edges_hz[0]) & (cfs_hz <= edges_hz[1] * slack)


_LEVELS = TypeAdapter(dict[Number, Number | None])


def _read_audiogram(given: Any, info: ValidationInfo) -> Audiogram | None:
    if given is None or isinstance(given, Audiogram):
        return given
    if isinstance(given, str) and not Path(given).suffix:
        if given.upper() not in STANDARD_AUDIOGRAMS:
            raise ValueError(
                f"'{given}' is neither a file nor a standard audiogram; "
                + suggest(given, STANDARD_AUDIOGRAMS)
            )
        return STANDARD_AUDIOGRAMS[given.upper()]
    if isinstance(given, str | PathLike):
        given = {"file": given}
    if not isinstance(given, Mapping):
        raise ValueError(f"expected dB HL by frequency in Hz, a file or a name, not {given!r}")
    if set(given) & set(AudiogramFile.model_fields):
        return AudiogramFile.model_validate(given, context=info.context).read()
    if len(levels := _LEVELS.validate_python(given)) < len(given):
        raise ValueError("a frequency is given twice")
    return Audiogram({hz: db for hz, db in levels.items() if db is not None})


def _one_or_more_pairs(value: Any) -> Any:
    is_pair = isinstance(value, list | tuple) and value and not isinstance(value[0], list | tuple)
    return () if value is None else [value] if is_pair else value


def _off_is_zero(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a gain in dB, such as 20, or off")
    return 0.0 if isinstance(value, str) and value.lower() == "off" else value


def _off_is_none(value: Any) -> Any:
    if isinstance(value, str) and value.lower() != "off":
        raise ValueError(f"expected an aid such as {{kind: nal_r}}, a list or off, not {value!r}")
    return None if isinstance(value, str) or value in ([], ()) else value


_Aids = Annotated[
    Annotated[Aid, Tag("<one>")] | Annotated[tuple[Aid, ...], Tag("<chain>")],
    Discriminator(lambda value: "<chain>" if isinstance(value, list | tuple) else "<one>"),
]


class Listener(Parameters):
    """A hearing profile. With no settings, a healthy ear."""

    audiogram: Annotated[
        Audiogram | None,
        PlainValidator(
            _read_audiogram, json_schema_input_type=dict[str, float] | AudiogramFile | str | None
        ),
        PlainSerializer(lambda audiogram: audiogram and dict(audiogram)),
    ] = None
    """Hearing loss: dB HL by frequency in Hz; a file, or `{file, ear, row}`; or one of the standard
    audiograms N1 to N7 and S1 to S3 (Bisgaard, Vlaming & Dahlquist, 2010). It is interpolated on
    log frequency, and its edge values hold beyond the measured range."""
    ohc_share: Fraction = _USUAL_OHC_SHARE
    """The share of the audiogram's loss, in dB, that is due to outer hair cells; the rest is due
    to inner hair cells. What hair-cell damage cannot give is attenuation before the cochlea."""
    ohc_health: Fraction = 1.0
    """Outer-hair-cell function, from 1 (healthy) to 0 (none): the model's C_OHC. Not together
    with an audiogram."""
    ihc_health: Fraction = 1.0
    """Inner-hair-cell function, from 1 (healthy) to 0 (none): the model's C_IHC. Not together
    with an audiogram."""
    fibre_loss: Annotated[
        _Overall
        | _ByType
        | Annotated[tuple[LossInRange, ...], AfterValidator(_apart), Tag("<by range>")],
        Discriminator(_form),
    ] = 0.0
    """The fraction of nerve fibres lost: one number; one each for `low`, `medium` and `high`; or
    a list of frequency ranges, `{from_hz, to_hz, loss}`, outside which none are lost."""
    dead_regions_hz: Annotated[
        tuple[Annotated[tuple[NonNegative, Positive], AfterValidator(_rising)], ...],
        BeforeValidator(_one_or_more_pairs),
    ] = ()
    """Ranges of characteristic frequency, each `[low, high]`, in which no fibre responds."""
    moc_gain_db: Annotated[float, Field(ge=0, le=60), BeforeValidator(_off_is_zero)] = 0.0
    """The most that the medial olivocochlear reflex can take off the cochlea's gain; 0 is no
    reflex."""
    aid: Annotated[_Aids | None, BeforeValidator(_off_is_none)] = None
    """A hearing aid between every sound and the ear, such as `{kind: nal_r}`; or a list of them,
    which the sound passes in order."""

    @model_validator(mode="after")
    def _check_hair_cells(self) -> Self:
        damaged = [name for name in ("ohc_health", "ihc_health") if getattr(self, name) != 1]
        if self.audiogram is not None and damaged:
            raise ParameterError(
                damaged[0],
                "contradicts the audiogram, which sets the hair cells' health; give one or the "
                "other, or divide the audiogram's loss with `ohc_share`",
            )
        if self._known_audiogram is None and self.ohc_share != _USUAL_OHC_SHARE:
            raise ParameterError("ohc_share", "divides the loss of an `audiogram`; there is none")
        return self

    @model_validator(mode="after")
    def _check_aids(self) -> Self:
        for index, (aid, audiogram) in enumerate(self._fitted_aids):
            with inside("aid", *[index] * isinstance(self.aid, tuple)):
                aid.check(audiogram)
        return self

    @property
    def _known_audiogram(self) -> Audiogram | None:
        """The audiogram, if it is known. An explicit `audiogram: null` means no loss."""
        is_intact = self.ohc_health == self.ihc_health == 1
        no_loss_meant = "audiogram" in self.model_fields_set and is_intact
        return self.audiogram or (NO_LOSS if no_loss_meant else None)

    @property
    def _fitted_aids(self) -> list[tuple[Aid, HearingLevels | None]]:
        aids = (self.aid,) if isinstance(self.aid, Aid) else self.aid or ()
        return [(aid, self._known_audiogram if aid.reads_audiogram else None) for aid in aids]

    @property
    def aid_key(self) -> str:
        """A key that is equal for listeners whose aids process sound alike; empty without an
        aid."""
        return digest(self._fitted_aids) if self.aid else ""

    @property
    def unaided(self) -> "Listener":
        """This listener without the hearing aid, which is what a periphery is given."""
        return self.model_copy(update={"aid": None}) if self.aid else self

    def aided(self, sound: Sound) -> Sound:
        """Return the sound after the listener's hearing aids, as it reaches the eardrum."""
        for aid, audiogram in self._fitted_aids:
            before, sound = sound, aid.process(sound, audiogram)
            if (sound.rate_hz, len(sound.pascals)) != (before.rate_hz, len(before.pascals)):
                raise InputError(f"the aid {aid.kind} changed the sound's rate or duration")
        return sound

    def aided_without_delay(self, sound: Sound) -> Sound:
        """Return the `aided` sound, moved back by the aids' delay so that it lines up with this
        one."""
        delay_ms = sum(aid.remaining_delay_ms(audiogram) for aid, audiogram in self._fitted_aids)
        late = round(delay_ms * sound.rate_hz / 1000)
        padded = np.pad(self.aided(sound).pascals, abs(late))
        return Sound(padded[abs(late) + late :][: len(sound.pascals)], sound.rate_hz)

    def aiding_s(self, duration_ms: float) -> float:
        """Estimate the CPU seconds that `aided` needs for a sound of this duration."""
        return sum(aid.cpu_s_per_s for aid, _ in self._fitted_aids) * duration_ms / 1000

    def aided_threshold_db_spl(
        self, frequency_hz: float, unaided_db_spl: float | None
    ) -> float | None:
        """The lowest level of a tone that the aid brings to the ear's own threshold."""
        if not self.aid or unaided_db_spl is None:
            return unaided_db_spl
        return input_threshold_db_spl(self.aided, frequency_hz, unaided_db_spl)

    def hearing_loss_db(self, cfs_hz: ArrayLike) -> FloatArray:
        """The audiogram's loss at each channel, or 0 where it is better than 0 dB HL."""
        if self.audiogram is None:
            return np.zeros(np.shape(cfs_hz))
        return np.maximum(self.audiogram.at(cfs_hz), 0.0)

    def fibre_loss_at(self, cfs_hz: ArrayLike) -> FloatArray:
        """The fraction of fibres lost, by FIBRE_TYPES x channel. In a dead region it is 1."""
        cfs = np.atleast_1d(np.asarray(cfs_hz, dtype=float))
        lost = np.zeros((len(FIBRE_TYPES), len(cfs)))
        if isinstance(self.fibre_loss, tuple):
            for part in sorted(self.fibre_loss, key=lambda part: part.from_hz):
                fractions = np.array(_by_type(part.loss))[:, None]
                lost = np.where(_within(cfs, part.edges_hz) & (fractions > 0), fractions, lost)
        else:
            lost += np.array(_by_type(self.fibre_loss))[:, None]
        for edges_hz in self.dead_regions_hz:
            lost[:, _within(cfs, edges_hz)] = 1.0
        return lost

    def methods_text(self, context: MethodsContext) -> str:
        """Return the phrase that follows "The listener had" in a report's Methods."""
        dead = listed(f"from {number(a)} to {amount(b, 'Hz')}" for a, b in self.dead_regions_hz)
        lost = self.methods_lost_fibres()
        is_acoustic = (
            not context.periphery or {"audiogram", "ohc_health"} & context.periphery.honours
        )
        texts = ["normal hearing" if is_acoustic else "no added impairment"]
        if lost or dead:
            texts = ["a purely neural loss"]
        if self.audiogram is not None:
            names = [name for name, each in STANDARD_AUDIOGRAMS.items() if each == self.audiogram]
            texts = [f"hearing levels of {by_frequency(self.audiogram, 'dB HL')}"]
            if names:
                texts = [f"the standard audiogram {names[0]} {context.cite(_BISGAARD)}"]
        elif (self.ohc_health, self.ihc_health) != (1, 1):
            texts = [
                f"an outer-hair-cell function of {number(self.ohc_health)} and an inner-hair-cell "
                f"function of {number(self.ihc_health)} (on a scale from none, 0, to healthy, 1)"
            ]
        texts += [f"That ear's auditory nerve had lost {lost}" * bool(lost)]
        texts += [f"The cochlea was dead at characteristic frequencies {dead}" * bool(dead)]
        if self.moc_gain_db:
            texts.append(
                f"The medial olivocochlear reflex {context.cite(_SMALT)} reduced cochlear gain by "
                f"up to {amount(self.moc_gain_db, 'dB')}"
            )
        for index, (aid, _) in enumerate(self._fitted_aids):
            verb = (
                "then passed" if index else "reached the ear" if aid is self.aid else "first passed"
            )
            text = replace(context, listener=self).describe(aid)
            texts.append(f"Sounds {verb} through {'an aid ' * text.startswith('of ')}{text}")
        return sentences(*texts)

    def methods_damage(self, periphery: Any) -> str:
        """Sentences on how a periphery was given the audiogram; empty without one."""
        if self.audiogram is None or periphery is None or not any(self.audiogram.values()):
            return ""
        share = percent(round(self.ohc_share, 3))
        texts = [
            f"The audiogram was imposed by hair-cell damage, with {share} of the loss in dB "
            "assigned to the outer hair cells as far as they could give it, and the rest to the "
            "inner ones" * ("ohc_share" in periphery.honours)
        ]
        if hasattr(periphery, "attenuation_db"):
            texts.append("Any part that such damage could not give was a filter before the cochlea")
        return sentences(*texts)

    def methods_lost_fibres(self) -> str:
        """Return a phrase such as "50 % of its fibres"; empty if no fibre is lost."""

        def share(loss: float | LossByType) -> str:
            if not isinstance(loss, LossByType):
                return f"{percent(loss)} of its fibres" * bool(loss)
            types = listed(f"{percent(lost)} of its {name}-" for name, lost in loss)
            return f"{types}spontaneous-rate fibres" * any(_by_type(loss))

        if not isinstance(self.fibre_loss, tuple):
            return share(self.fibre_loss)
        return listed(
            f"{share(part.loss)} from {amount(part.from_hz, 'Hz')} "
            + (f"to {amount(part.to_hz, 'Hz')}" if part.to_hz else "up")
            for part in self.fibre_loss
            if share(part.loss)
        )


HEALTHY = Listener()
