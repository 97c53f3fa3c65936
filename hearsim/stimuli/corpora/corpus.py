"""Folders of recordings, known by their content."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from cachetools import LRUCache, cached
from pydantic import (
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from hearsim.base.component import Parameters
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.files import InputFile, as_first_seen, resolved
from hearsim.base.hashing import digest, digest_bytes
from hearsim.base.methods import Citation, MethodsContext, counted, quoted
from hearsim.base.units import FloatArray
from hearsim.stimuli.corpora.audio_files import Channel, read_audio, read_samples, without_dc
from hearsim.stimuli.shaping import fitted
from hearsim.stimuli.sound import resample, rms

_WARDEN = Citation(
    "Warden, P.",
    2018,
    "Speech Commands: a dataset for limited-vocabulary speech recognition",
    "arXiv:1804.03209",
)
_BECKER = Citation(
    "Becker, S.; Vielhaben, J.; Ackermann, M.; Müller, K.-R.; Lapuschkin, S.; Samek, W.",
    2024,
    "AudioMNIST: exploring explainable artificial intelligence for audio analysis on a simple "
    "benchmark",
    "Journal of the Franklin Institute 361, 418-428",
)
_HU = Citation(
    "Hu, Y.; Loizou, P. C.",
    2007,
    "Subjective comparison and evaluation of speech enhancement algorithms",
    "Speech Communication 49, 588-601",
)
_PANAYOTOV = Citation(
    "Panayotov, V.; Chen, G.; Povey, D.; Khudanpur, S.",
    2015,
    "LibriSpeech: an ASR corpus based on public domain audio books",
    "IEEE International Conference on Acoustics, Speech and Signal Processing, 5206-5210",
)

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".au"),
    *(".caf", ".w64", ".rf64", ".sph", ".nist"),
)
MAX_FILES = 500_000
_KEPT_BYTES = 128_000_000
_FAULTS_SHOWN = 10

Patterns = str | tuple[str, ...]


class _Known(NamedTuple):
    origin: str
    pattern: str | None = None


_KNOWN = {
    "digits/fsdd": _Known(
        "the Free Spoken Digit Dataset, github.com/Jakobovski/free-spoken-digit-dataset",
        "{digit}_{talker}_{take}.wav",
    ),
    "digits/speech_commands": _Known(
        "Speech Commands (Warden 2017), which Google publishes", "{word}/{talker}_nohash_{take}.*"
    ),
    "digits/audiomnist": _Known("AudioMNIST (Becker et al. 2024), github.com/soerenab/AudioMNIST"),
    "noizeus": _Known("NOIZEUS (Hu & Loizou 2007), ecs.utdallas.edu/loizou/speech/noizeus"),
    "speech/librispeech": _Known("LibriSpeech's train-clean-100, openslr.org/12"),
}


@dataclass(frozen=True)
class Folder(InputFile):
    """The audio files under a folder. The key covers their bytes and their names within it."""

    files: dict[str, InputFile] = field(compare=False, repr=False)
    surveys: dict[Any, list["Item"]] = field(default_factory=dict, compare=False, repr=False)
    """They travel with the folder, so that workers need not read every file again."""

    @classmethod
    def scan(cls, root: Path) -> "Folder":
        if not root.is_dir():
            raise InputError(f"{root} is not a folder")
        names = sorted(islice(_audio_names(root), MAX_FILES + 1))
        if len(names) > MAX_FILES:
            raise InputError(f"{root} holds more audio files than a corpus may, {MAX_FILES:,}")
        files = {name: InputFile.at(root / name) for name in names}
        if not files:
            raise InputError(f"{root} holds no audio files ({', '.join(AUDIO_SUFFIXES)})")
        return cls(root, digest(files), files)

    def surveyed(self, read: Callable[..., list["Item"]], *selection: Any) -> list["Item"]:
        if selection not in self.surveys:
            self.surveys[selection] = read(self, *selection)
        return self.surveys[selection]


def _audio_names(root: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    for folder, inner, names in os.walk(root, onerror=refuse, followlinks=True):
        inner[:] = [name for name in inner if not name.startswith(".")]
        within = Path(folder).relative_to(root)
        for name in names:
            if name.lower().endswith(AUDIO_SUFFIXES) and not name.startswith("."):
                yield (within / name).as_posix()


def _locate(value: Any, info: ValidationInfo) -> Folder:
    if isinstance(value, Folder):
        return value
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"expected the path of a folder, not {value!r}")
    return as_first_seen(info, "folder", value, lambda: Folder.scan(resolved(value, info)))


def _look_up(value: Any, info: ValidationInfo) -> Folder:
    if isinstance(value, Folder):
        return value
    if not isinstance(value, str):
        raise ValueError(f"expected the name of a corpus, not {value!r}")
    return as_first_seen(info, "corpus", str(value), lambda: _named(value))


def _named(value: str) -> Folder:
    data = os.environ.get("HEARSIM_DATA")
    if data and (root := Path(data, value).expanduser()).is_dir():
        return replace(Folder.scan(root.absolute()), path=Path(value))
    place = f"{Path(data, value)}" if data else f"$HEARSIM_DATA/{value} (HEARSIM_DATA is not set)"
    for name, known in _KNOWN.items():
        if Path(value).is_relative_to(name):
            raise InputError(
                f"the corpus '{value}' is missing: get {known.origin}, and put its audio files "
                f"in {place}; or give a `folder` of your own"
            )
    raise InputError(
        f"there is no corpus at {place}; put its audio files there, give a `folder`, or choose "
        f"from {', '.join(_KNOWN)}"
    )


_AS_TEXT = PlainSerializer(lambda folder: str(folder.path))
_TEXT_SCHEMA = WithJsonSchema({"type": "string"})
FolderPath = Annotated[Folder, PlainValidator(_locate), _AS_TEXT, _TEXT_SCHEMA]
CorpusName = Annotated[Folder, PlainValidator(_look_up), _AS_TEXT, _TEXT_SCHEMA]


class Item(NamedTuple):
    """One recording of a corpus."""

    name: str
    fields: dict[str, str]
    """What the pattern found in the name."""
    file: InputFile
    channel: Channel | None
    frames: int
    rate_hz: int
    samples_key: str
    """Equal for copies of a recording, whatever their containers."""

    def length(self, rate_hz: int) -> int:
        return round(self.frames * rate_hz / self.rate_hz)

    def levelled(self, rate_hz: int) -> FloatArray:
        """The samples at a rate, with an RMS of 1."""
        return _levelled(self.file, self.channel, rate_hz, self.length(rate_hz))


class Corpus(Parameters):
    """A set of recordings: the audio files in a folder and its subfolders."""

    folder: FolderPath | None = None
    """A folder of recordings, relative to the protocol."""
    name: CorpusName | None = None
    """Instead of `folder`, a corpus under `$HEARSIM_DATA`, such as `speech/librispeech`."""
    pattern: Patterns | None = None
    """Use only the files whose path in the folder matches, as in `{digit}_{talker}_*.wav`. `*` and
    `{field}` stand for any part of a name. Of a list of patterns, the first that matches counts."""
    channel: Channel | None = None
    """`left`, `right` or a number that counts from 0; required if a file has several."""

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        if self.folder and self.name:
            raise ParameterError("name", "give either this or folder, not both")
        self.items()
        return self

    @property
    def selection(self) -> tuple[Folder, Patterns | None, Channel | None]:
        """All that `items` depends on, in a form that can key a cache."""
        folder = self.folder or self.name
        if folder is None:
            raise ParameterError((), "needs a `folder`, or the `name` of a corpus")
        known = self.name and _KNOWN.get(self.name.path.as_posix())
        return folder, self.pattern or (known.pattern if known else None), self.channel

    def items(self) -> list[Item]:
        return survey(*self.selection)

    def methods_recordings(self, context: MethodsContext) -> str:
        """As in "40 recordings from the folder “words”"."""
        path = self.selection[0].path
        origin = f"the folder {quoted(path.name)}"
        if self.name:
            origin = f"the corpus {quoted(path.as_posix())}"
            if path.is_relative_to("digits/fsdd"):
                origin = (
                    "the Free Spoken Digit Dataset "
                    "(github.com/Jakobovski/free-spoken-digit-dataset)"
                )
            for name, title, work in (
                ("digits/speech_commands", "Speech Commands", _WARDEN),
                ("digits/audiomnist", "AudioMNIST", _BECKER),
                ("noizeus", "NOIZEUS", _HU),
                ("speech/librispeech", "LibriSpeech", _PANAYOTOV),
            ):
                if path.is_relative_to(name):
                    origin = f"the {title} corpus {context.cite(work)}"
        channel = f" (channel {self.channel})" * (self.channel is not None)
        return f"{counted(len(self.items()), 'recording')}{channel} from {origin}"


def survey(folder: Folder, pattern: Patterns | None, channel: Channel | None) -> list[Item]:
    return folder.surveyed(_survey, pattern, channel)


@lru_cache(maxsize=16)
def _survey(folder: Folder, pattern: Patterns | None, channel: Channel | None) -> list[Item]:
    fields = matched(folder, pattern) if pattern else {name: {} for name in folder.files}
    return read_items(folder, fields, channel)


def matched(folder: Folder, pattern: Patterns) -> dict[str, dict[str, str]]:
    """The names that match, each with its fields."""
    found: dict[str, dict[str, str]] = {}
    for each in (pattern,) if isinstance(pattern, str) else pattern:
        matches = list(filter(None, map(_compiled(each).fullmatch, folder.files)))
        if not matches:
            example = next(iter(folder.files))
            raise ParameterError(
                "pattern", f"{each} matches no file in {folder.path}, such as {example}"
            )
        found = {match.string: match.groupdict() for match in matches} | found
    return dict(sorted(found.items()))


def read_items(
    folder: Folder, fields: Mapping[str, dict[str, str]], channel: Channel | None
) -> list[Item]:
    """Reads every file, so that the faulty ones are named before work starts."""
    items, faults = [], []
    for name, own in fields.items():
        file = folder.files[name]
        try:
            samples, rate_hz = read_samples(file, channel)
            if not without_dc(samples, rate_hz).any():
                raise InputError(f"{file.path} is silent")
            key = digest_bytes(samples.tobytes())
            items.append(Item(name, own, file, channel, len(samples), rate_hz, key))
        except InputError as error:
            faults.append(str(error))
    if faults:
        more = f"; and {len(faults) - _FAULTS_SHOWN} more" if len(faults) > _FAULTS_SHOWN else ""
        raise ParameterError((), "; ".join(faults[:_FAULTS_SHOWN]) + more)
    if not items:
        raise ParameterError((), "has no recordings left")
    return items


def _compiled(pattern: str) -> re.Pattern[str]:
    expression = ""
    for piece in re.split(r"(\{[A-Za-z_]\w*\}|\*+)", pattern):
        if named := re.fullmatch(r"\{([A-Za-z_]\w*)\}", piece):
            group = f"(?P<{named[1]}>[^/]+?)"
            expression += f"(?P={named[1]})" if group in expression else group
        else:
            expression += "[^/]*" if piece.startswith("*") else re.escape(piece)
    return re.compile(expression)


@cached(LRUCache[Any, FloatArray](_KEPT_BYTES, getsizeof=lambda samples: samples.nbytes))
def _levelled(file: InputFile, channel: Channel | None, rate_hz: int, count: int) -> FloatArray:
    samples, file_rate_hz = read_audio(file, channel)
    return fitted(resample(samples / rms(samples), file_rate_hz, rate_hz), count).astype(np.float32)
