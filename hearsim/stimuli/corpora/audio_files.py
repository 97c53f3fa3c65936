"""Reading one channel of an audio file."""

from functools import lru_cache
from typing import Literal

import numpy as np

from hearsim.base.errors import InputError
from hearsim.base.files import InputFile
from hearsim.base.units import FloatArray, Index
from hearsim.stimuli.corpora.audio_decoding import decode

Channel = Index | Literal["left", "right"]

_SILENCE_S = 0.01
"""Exact zeros that last this long are digital silence."""
_SHORTEST_OFFSET_S = 0.05
"""One period at 20 Hz. The mean of a shorter sound, such as a click, is part of what is heard."""


def read_audio(file: InputFile, channel: Channel | None) -> tuple[FloatArray, int]:
    """A recorded sound without its DC offset, with full scale at 1, and its rate in Hz."""
    samples, rate_hz = read_samples(file, channel)
    return without_dc(samples, rate_hz), rate_hz


def read_samples(file: InputFile, channel: Channel | None) -> tuple[FloatArray, int]:
    """The samples exactly as stored, with full scale at 1, and their rate in Hz."""
    frames, rate_hz = decode(file)
    channels = frames.shape[1]
    if channel is None and channels > 1:
        raise InputError(
            f"{file.path} has {channels} channels; choose one with `channel`: "
            "left, right, or a number that counts from 0"
        )
    index = ["left", "right"].index(channel) if isinstance(channel, str) else channel or 0
    if not 0 <= index < channels:
        raise InputError(
            f"{file.path} has no channel {channel}: it has {channels}, and they count from 0"
        )
    samples = np.ascontiguousarray(frames[:, index])
    if samples.size == 0:
        raise InputError(f"{file.path} holds no samples")
    if not np.isfinite(samples).all():
        raise InputError(f"{file.path} holds samples that are not finite")
    return samples, rate_hz


def without_dc(samples: FloatArray, rate_hz: float) -> FloatArray:
    """A copy in which each stretch of sound between digital silences has a mean of zero.

    Padding that an editor added has no offset, so subtracting one mean would put DC into it.
    """
    is_zero = np.concatenate([[False], samples == 0, [False]])
    zero_runs = np.flatnonzero(is_zero[1:] != is_zero[:-1]).reshape(-1, 2)
    silences = zero_runs[zero_runs[:, 1] - zero_runs[:, 0] >= _SILENCE_S * rate_hz]
    edges = [0, *silences.ravel().tolist(), len(samples)]
    shortest = min(_SHORTEST_OFFSET_S * rate_hz, len(samples))
    centred = samples.copy()
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        if stop - start >= max(shortest, 1):
            stretch = centred[start:stop]
            stretch -= stretch[0]  # a constant then becomes exactly zero, without rounding errors
            stretch -= stretch.mean()
    return centred


decoded = lru_cache(maxsize=8)(read_audio)
