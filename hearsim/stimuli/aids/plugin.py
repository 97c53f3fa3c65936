"""A user's function or torch model as a hearing aid."""

import inspect
import math
import os
import re
import sys
import traceback
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, ClassVar, Literal, TypeVar, cast

import numpy as np
from pydantic import Field, PydanticSchemaGenerationError, TypeAdapter, create_model

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.files import FilePath, InputFile
from hearsim.base.hashing import code_key, digest
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, Number
from hearsim.stimuli.aids import torch_models as aid_torch
from hearsim.stimuli.aids.aid import Aid, HearingLevels
from hearsim.stimuli.shaping import fitted
from hearsim.stimuli.sound import Sound, resample, rms_pa, samples_in

_Code = TypeVar("_Code", bound=Callable[..., Any])
_SUPPLIED = ("rate_hz", "audiogram")
_PLAIN_TYPES = "a number, text, a list, a dict or a Path"
_FRAME_MS = 130.0
"""The most by which framing may change a sound's length."""
_PROBE_MS, _PROBE_DB_SPL, _PROBE_RATE_HZ = 1000, 65, 48_000
_CLEAR_CORRELATION, _HARMLESS_DELAY_MS = 0.2, 1.0


class PluginAid(Aid):
    """A hearing aid that runs a user's code.

    It converts the sound to the sample rate and scale of that code and back, and checks the result.
    """

    code: ClassVar[tuple[Callable[..., Any]]]
    """The user's function or class. It is in a tuple, because a bare function would be a method."""
    arguments: ClassVar[tuple[str, ...]]
    """The names of the arguments that the code takes after the samples."""

    rate_hz: Annotated[Number, Field(ge=1000, le=1_000_000)] | None = None
    """The rate at which it works; by default the sound's. All above half of it is lost."""
    full_scale_db_spl: Annotated[Number, Field(ge=-100, le=200)] | None = None
    """The level that an RMS of 1 stands for, in its input and its output; by default they are in
    pascals."""
    delay_ms: Annotated[Number, Field(ge=-1000, le=1000)] | None = None
    """How late its output is. This much is taken out again; 0 leaves any delay in."""

    @abstractmethod
    def _call(self, samples: FloatArray, supplied: dict[str, Any]) -> Any:
        """Run the user's code on the samples. `supplied` holds the arguments that hearsim fills
        in."""

    @property
    def reads_audiogram(self) -> bool:
        return "audiogram" in self.arguments

    def remaining_delay_ms(self, audiogram: HearingLevels | None) -> float:
        return _try_out(
            self, tuple(audiogram.items()) if audiogram and self.reads_audiogram else ()
        )

    def check(self, audiogram: HearingLevels | None) -> None:
        super().check(audiogram)
        for name, value in self:
            if name != "kind" and _names_file(value):
                cure = f"declare the argument as `{name}: Path`"
                if not isinstance(value, str):
                    cure = "give each file an argument of its own, of the type `Path`"
                raise ParameterError(
                    name, f"names a file, whose changes would go unnoticed; {cure}"
                )
            try:
                digest(value)
            except TypeError as error:
                raise ParameterError(name, f"{error}; declare it as {_PLAIN_TYPES}") from None
        try:
            self.remaining_delay_ms(audiogram)
        except ParameterError:
            raise
        except InputError as error:
            raise ParameterError((), str(error)) from None

    def process(self, sound: Sound, audiogram: HearingLevels | None = None) -> Sound:
        super().check(audiogram)
        rate_hz = self.rate_hz or sound.rate_hz
        unit_pa = 1.0 if self.full_scale_db_spl is None else rms_pa(self.full_scale_db_spl)
        samples = resample(sound.pascals, sound.rate_hz, rate_hz) / unit_pa
        delay = samples_in(self.delay_ms or 0, rate_hz)
        given = np.pad(samples, (max(-delay, 0), max(delay, 0)))
        output = self._output(given, rate_hz, audiogram)
        if len(output) < len(given):  # it dropped an unfinished frame, so let it finish that
            longer = np.pad(given, (0, samples_in(_FRAME_MS, rate_hz)))
            output = self._output(longer, rate_hz, audiogram)
        output = output[max(delay, 0) :][: len(samples)] * unit_pa
        pascals = fitted(resample(output, rate_hz, sound.rate_hz), len(sound.pascals))
        try:
            return Sound(pascals, sound.rate_hz)
        except InputError as error:
            raise InputError(f"after the aid {self.kind}, {error}") from None

    def _output(
        self, samples: FloatArray, rate_hz: float, audiogram: HearingLevels | None
    ) -> FloatArray:
        whole_hz = int(rate_hz) if rate_hz == int(rate_hz) else rate_hz
        supplied = {"rate_hz": whole_hz, "audiogram": audiogram and dict(audiogram)}
        try:
            result = self._call(samples.copy(), supplied)
            output = np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the aid {self.kind} failed: {self._located(error)}") from error
        fault = None
        if output.dtype.kind != "f":
            what = output.dtype if isinstance(result, np.ndarray) else type(result).__name__
            fault = f"{what}, not an array of real floating-point numbers"
        elif output.ndim == 0 or output.size != max(output.shape):
            fault = f"the shape {output.shape}, not one channel"
        elif abs(output.size - len(samples)) > samples_in(_FRAME_MS, rate_hz):
            fault = f"{output.size} samples for {len(samples)}; it must keep the rate and duration"
        elif not np.isfinite(output).all():
            fault = "NaN or infinity" + " for a silent sound" * (not samples.any())
        if fault:
            raise InputError(f"the aid {self.kind} gave {fault}")
        return output.ravel().astype(np.float64)

    def _located(self, error: Exception) -> str:
        home = getattr(sys.modules.get(type(self).__module__), "__file__", None)
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == home]
        place = f"{home}:{frames[-1].lineno}: " if frames else ""
        return f"{place}{type(error).__name__}: {error}"

    def _keywords(self, supplied: dict[str, Any]) -> dict[str, Any]:
        values = dict(self) | supplied
        return {name: _opened(values[name]) for name in self.arguments}


def _names_file(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_names_file, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Path) or (isinstance(value, str) and os.path.isfile(value))  # noqa: PTH113


def _opened(value: Any) -> Any:
    if not isinstance(value, InputFile):
        return value
    with suppress(InputError):
        if InputFile.at(value.path) == value:
            return value.path
    return Path(_copied(value).name, value.path.name)


@cache
def _copied(file: InputFile) -> TemporaryDirectory[str]:
    """A temporary copy of the file, for a worker on a machine that lacks it."""
    data, folder = file.read(), TemporaryDirectory()
    Path(folder.name, file.path.name).write_bytes(data)
    return folder


@lru_cache(maxsize=1024)
def _try_out(aid: PluginAid, audiogram: tuple[tuple[float, float], ...]) -> float:
    """Run the aid on a second of noise, so that its faults show before a run begins.

    Returns the delay in ms that remains in its output, or 0 if the noise shows none.
    """
    rate_hz, levels = aid.rate_hz or _PROBE_RATE_HZ, dict(audiogram) or None
    noise = Seed("aid").generator().normal(0, rms_pa(_PROBE_DB_SPL), samples_in(_PROBE_MS, rate_hz))
    first, second = (aid.process(Sound(noise, rate_hz), levels).pascals for _ in range(2))
    if not np.array_equal(first, second):
        raise InputError(
            f"the aid {aid.kind} gave two outputs for one sound, so results would depend on the "
            "order of trials; it must keep no state between calls, and seed any random numbers"
        )
    if not first.any():
        return 0.0
    length = 2 * len(noise)
    cross = np.fft.rfft(first, length) * np.fft.rfft(noise, length).conj()
    correlation = np.abs(np.fft.irfft(cross)) / math.sqrt((first @ first) * (noise @ noise))
    if correlation.max() <= _CLEAR_CORRELATION:
        return 0.0
    delay_ms = 1000 * ((int(np.argmax(correlation)) + len(noise)) % length - len(noise)) / rate_hz
    if aid.delay_ms is None and abs(delay_ms) > _HARMLESS_DELAY_MS:
        raise ParameterError(
            "delay_ms",
            f"the aid {aid.kind} moves the sound by {delay_ms:.4g} ms against an observer's "
            f"window; give {delay_ms:.4g} to take that out, or 0 to leave it in",
        )
    return delay_ms


class _FunctionAid(PluginAid):
    def _call(self, samples: FloatArray, supplied: dict[str, Any]) -> Any:
        return self.code[0](samples, **self._keywords(supplied))


class _TorchAid(PluginAid):
    weights: FilePath | None = None
    """A file with the module's `state_dict`, saved by safetensors or by `torch.save`. It is
    required if the module has weights."""

    @property
    def content_key(self) -> str:
        return digest(super().content_key, code_key(aid_torch.__name__))

    def _call(self, samples: FloatArray, supplied: dict[str, Any]) -> Any:
        audiogram = supplied["audiogram"] if self.reads_audiogram else {}
        network = _network(self, supplied["rate_hz"], tuple(audiogram.items()))
        return aid_torch.output(network, samples)


@lru_cache(maxsize=8)
def _network(aid: _TorchAid, rate_hz: float, audiogram: tuple[tuple[float, float], ...]) -> Any:
    network = aid.code[0](**aid._keywords({"rate_hz": rate_hz, "audiogram": dict(audiogram)}))
    return aid_torch.loaded(network, aid.weights, aid.kind)


def as_aid(
    code: Callable[..., Any] | None = None,
    /,
    *,
    rate_hz: float | None = None,
    full_scale_db_spl: float | None = None,
    delay_ms: float | None = None,
    cpu_s_per_s: float = Aid.cpu_s_per_s,
) -> Any:
    """Make a kind of aid from a function or a `torch.nn.Module` class, named after it.

    A function takes one channel of samples and gives one back. A module takes a tensor of 1 x time.
    Further arguments, of the function or of `__init__`, become the aid's parameters, except that
    `rate_hz` and `audiogram` are filled in. The arguments of this decorator set the defaults of the
    aid's parameters of the same names. `cpu_s_per_s` is the rough CPU time for each second of
    sound.
    """
    defaults = {"rate_hz": rate_hz, "full_scale_db_spl": full_scale_db_spl, "delay_ms": delay_ms}

    def register(code: _Code) -> _Code:
        base, arguments = _base_and_arguments(code)
        kind = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", code.__name__).lower()
        fields: dict[str, Any] = {"kind": (Literal[kind], kind)}
        for name, value in defaults.items():
            usual = base.model_fields[name]
            own = Field(value, validate_default=True)
            fields[name] = usual.annotation, own
        for each in arguments:
            if each.name not in _SUPPLIED:
                if each.name in base.model_fields or hasattr(base, each.name):
                    raise InputError(f"an aid has a `{each.name}` already; rename that argument")
                fields[each.name] = _field(each)
        name, home = f"{code.__name__}_aid", code.__module__
        made = create_model(name, __base__=base, __module__=home, __doc__=code.__doc__, **fields)
        model = cast(type[PluginAid], made)
        model.code, model.arguments = (code,), tuple(each.name for each in arguments)
        model.cpu_s_per_s = cpu_s_per_s
        setattr(sys.modules[home], name, model)  # where a worker looks for it
        return code

    return register if code is None else register(code)


def _base_and_arguments(code: Any) -> tuple[type[PluginAid], list[inspect.Parameter]]:
    is_module = inspect.isclass(code) and hasattr(code, "load_state_dict")
    if not (is_module or inspect.isfunction(code)):
        raise InputError("as_aid takes a function, or the class of a torch.nn.Module")
    signature = inspect.signature(code.__init__ if is_module else code, eval_str=True)
    later = list(signature.parameters.values())[1:]
    return _TorchAid if is_module else _FunctionAid, list(filter(_can_be_given, later))


def _can_be_given(argument: inspect.Parameter) -> bool:
    """Whether a protocol can set the argument. If not, as for a class, it keeps its default."""
    if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
        return False
    if argument.name in _SUPPLIED or isinstance(argument.default, Path):
        return True
    is_required = argument.default is argument.empty
    try:
        digest(None if is_required else argument.default)
        TypeAdapter(_field(argument)[0])
    except (TypeError, PydanticSchemaGenerationError):
        if is_required:
            raise InputError(
                f"a protocol cannot give the aid's `{argument.name}`; declare it as "
                f"{_PLAIN_TYPES}, or give it a default"
            ) from None
        return False
    return True


def _field(argument: inspect.Parameter) -> tuple[Any, Any]:
    """The argument's type and default as a parameter. A path is keyed on the file's content."""
    default = ... if argument.default is argument.empty else argument.default
    annotation = Any if argument.annotation is argument.empty else argument.annotation
    if annotation in (Path, Path | None, Path | str, Path | str | None) or isinstance(
        default, Path
    ):
        annotation = FilePath | None if default is None else FilePath
    return annotation, Field(default, validate_default=default is not None)
