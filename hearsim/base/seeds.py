"""Random streams that are named by what they are for, never by the order of their use."""

import hashlib
import operator
from typing import NamedTuple

import numpy as np


class Seed(NamedTuple):
    """The name of a random stream. `generator()` gives a NumPy generator for it.

    `purpose` says what the stream is for (this protocol, this subject, the carrier's noise) and
    `occasion` when it is drawn (this trial, this interval). Frozen noise drops the occasion.
    """

    purpose: str
    occasion: str = ""

    @classmethod
    def of(cls, seed: "Seed | int") -> "Seed":
        return seed if isinstance(seed, Seed) else cls(str(operator.index(seed)))

    def child(self, *purpose: str | int) -> "Seed":
        """An independent stream for one part of this stream's purpose."""
        return Seed("/".join((self.purpose, *map(str, purpose))), self.occasion)

    def at(self, *occasion: str | int) -> "Seed":
        """An independent stream for the same purpose on one occasion."""
        return Seed(self.purpose, "/".join((self.occasion, *map(str, occasion))))

    def frozen(self) -> "Seed":
        """The stream that is the same on every occasion."""
        return Seed(self.purpose)

    def integer(self) -> int:
        """The stream's 64-bit key."""
        name = f"{self.purpose}@{self.occasion}".encode()
        return int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), "little")

    def uniform(self) -> float:
        """One draw from [0, 1), at a tenth of the cost of making a generator."""
        return (self.integer() >> 11) / 2**53

    def generator(self) -> np.random.Generator:
        return np.random.Generator(np.random.PCG64(self.integer()))
