"""The part that Hamacher's detector and its softmax form share: everything before the decision."""

from collections.abc import Sequence

import numpy as np

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, number, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, NonNegative, Positive
from hearsim.central.forward_masking import HAMACHER, LOW_PASS_HZ, ForwardMasking
from hearsim.central.stage import CentralStage
from hearsim.observers.learner import LearningObserver, Pairs, added, with_bins
from hearsim.observers.observer import Memory, Practice, memory_key
from hearsim.periphery.neurogram import FIRING, Neurogram
from hearsim.periphery.periphery import Periphery

_FEWEST_BINS = 4
_ROUNDING = 1e-9
_FORWARD_MASKING = ForwardMasking()


class CorrelatingObserver(LearningObserver):
    """An observer that correlates, band by band, how an interval and how the target differ from the
    reference.

    It reads the output of the central stage `forward_masking`, which it adds if the protocol has
    none.
    """

    accepts = FIRING
    decision_keys = LearningObserver.decision_keys | {"relative_noise"}

    bin_ms: Positive = 0.2
    """The time step of the internal representation, below 1 ms."""
    pairs: Pairs = 16
    """The number of pairs of target and reference whose internal representations are averaged into
    the memory. One is enough if neither the sound nor the ear varies (`frozen`)."""
    relative_noise: NonNegative = 0.6
    """The SD of the noise on each bin of each band, over the SD of the reference's whole internal
    representation: the sigma of Martens et al."""

    @property
    def central(self) -> tuple[CentralStage, ...]:
        return (_FORWARD_MASKING,)

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        super().check(periphery, duration_ms)
        if self.bin_ms >= (limit_ms := 500 / LOW_PASS_HZ):
            raise ParameterError(
                "bin_ms", f"must be below {limit_ms:g} ms, for the {LOW_PASS_HZ:g} Hz low-pass"
            )
        bins = self.window_bins(self.bin_ms, int(duration_ms / self.bin_ms + 1e-9))
        if bins.stop - bins.start < _FEWEST_BINS:
            raise ParameterError(
                "window_ms" if self.window_ms else "bin_ms",
                f"a correlation needs at least {_FEWEST_BINS} bins of {self.bin_ms:g} ms",
            )

    def representation(self, response: Neurogram) -> FloatArray:
        """The internal representation within the window, critical band x bin."""
        return np.asarray(self.attended(response).sum(axis=0))

    def learn(self, practice: Practice) -> Memory:
        baseline = difference = np.zeros((1, 0))
        for pair in range(self.pairs):
            target, reference = map(self.representation, practice(pair))
            difference = added(difference, added(target, -reference))
            baseline = added(baseline, reference)
        return {
            "reference": with_bins(baseline, difference.shape[1]) / self.pairs,
            "difference": difference / self.pairs,
            "spread": np.std(baseline / self.pairs),
        }

    def correlations(
        self, responses: Sequence[Neurogram], memory: Memory, seed: Seed
    ) -> FloatArray:
        """Pearson's r with the memory, interval x band, after noise; 0 where it is undefined.

        Independent Gaussian noise on n bins reaches r only through its component along the memory,
        its component along the rest of the interval, and its squared length in the other n - 3
        directions (the mean takes one). Three draws so give exactly the distribution of n.
        """
        along, across, defined = np.array([self._parts(each, memory) for each in responses]).T
        generator, sd = seed.generator(), self.relative_noise * float(memory["spread"])
        noise = sd * generator.standard_normal((2, *along.shape))
        rest = sd**2 * generator.chisquare(memory["difference"].shape[1] - 3, along.shape)
        along = along + noise[0]
        length = np.sqrt(along**2 + (across + noise[1]) ** 2 + rest)
        return np.asarray(defined * along / np.where(length > 0, length, 1)).T

    def _parts(self, response: Neurogram, memory: Memory) -> FloatArray:
        """By band, how far the interval departs from the reference along the remembered difference
        and across it, and whether there is such a difference."""

        def compute() -> FloatArray:
            reference = memory["reference"]
            heard = with_bins(self.representation(response), reference.shape[1])
            floor = _ROUNDING * _length(reference)
            departure, direction = _centred(heard - reference), _centred(memory["difference"])
            departure[_length(departure) <= floor] = 0
            defined = (size := _length(direction)) > floor
            direction /= np.where(defined, size, np.inf)[:, None]
            along = np.sum(departure * direction, axis=1)
            across = _length(departure - along[:, None] * direction)
            return np.array([along, across, defined]).T

        # A sweep over the noise or the temperature reuses the same response and memory many times.
        return response.derived((memory_key(memory), self.window_ms), compute)

    def methods_correlations(self, context: MethodsContext) -> str:
        """Sentences on all that comes before the decision."""
        noise = (
            f"It added Gaussian noise with {number(self.relative_noise)} times the standard "
            "deviation of the reference's representation"
        )
        return sentences(
            "It summed the response within critical bands, and passed it through the "
            f"forward-masking stage of {context.cite_by_name(HAMACHER)} to give an internal "
            "representation",
            noise * bool(self.relative_noise),
            "It subtracted the remembered reference, and correlated the rest in each band with the "
            "remembered difference between target and reference",
        )


def _centred(bands: FloatArray) -> FloatArray:
    return np.asarray(bands - bands.mean(axis=1, keepdims=True))


def _length(bands: FloatArray) -> FloatArray:
    return np.asarray(np.sqrt(np.square(bands).sum(axis=1)))
