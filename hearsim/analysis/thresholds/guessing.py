"""The test against guessing, with which every threshold rule begins."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from hearsim.analysis.rule import Record, Trials
from hearsim.analysis.thresholds.detections import Detections
from hearsim.analysis.thresholds.paths import converges_on, paths_of
from hearsim.procedures.tasks.detection import Detection

# With constant stimuli, these levels let guessing pass about once in 100 times.
_P_ANY_PART = 0.004
_P_EASIEST = 0.1
_EASIEST_TRIALS = 15
# A short track has too few answers for so strict a test, but an observer's scores make up for it.
_P_SCORES, _P_SCORES_AGREE = 0.0075, 0.03
"""The significance levels for the observer's scores: alone, and when the answers also pass the
lenient test."""
_STRICT_RATIO, _LENIENT_RATIO = 12.0, 3.5
_STRICT_P, _LENIENT_P = 0.005, 0.06
_LENIENT_TRIALS = 30
"""With more trials than this, the lenient test soon becomes the strict one."""
_P_CRITERION_HELD = 0.05


def differ_from_reference(trials: Trials, detections: Detections, direction: int) -> bool:
    """Whether the easiest values are reliably told from the reference.

    `direction` is 1 if higher values are easier. The easiest value may have few trials, so its
    neighbours may lend it support.
    """
    ease = direction * detections.value
    ranked = np.sort(ease[detections.has_target])[::-1]
    if not (total := len(ranked)):
        return False
    if detections.adaptive:
        # A track leaves a value because of the answers there, so a subset of its trials is biased.
        # The whole track is a fair sample: under guessing, each trial is a guess at any value.
        return _track_differs(trials, detections)

    def p_top(count: float) -> float:
        return _p_guessing(trials, detections, ease >= ranked[math.ceil(count) - 1])

    support = min(p_top(count) for count in (1, total / 3, 2 * total / 3, total))
    return support < _P_ANY_PART and p_top(min(_EASIEST_TRIALS, total / 3)) < _P_EASIEST


def _track_differs(trials: Trials, detections: Detections) -> bool:
    p_scores = _p_scores(trials.record, detections)
    if p_scores is not None and p_scores < _P_SCORES:
        return True
    lenient = p_scores is None or p_scores < _P_SCORES_AGREE
    chance, found = detections.chance, detections.found
    shortness = min(_LENIENT_TRIALS / len(found), 1)
    p_answers = _p_guessing(trials, detections, np.ones(len(found), dtype=bool))
    if detections.catch is not None:
        level = max(_STRICT_P, lenient * _LENIENT_P * shortness)
        return p_answers < level
    if p_answers < _P_ANY_PART:
        return True
    # A track holds a listener near one accuracy, so there are two hypotheses to compare. Unlike a
    # test at a fixed level, their likelihood ratio errs less in both ways as trials are added.
    paths = paths_of(trials)
    held = converges_on(trials, paths) if paths else 0.0
    held = held if held > chance + 0.01 else (1 + chance) / 2
    hits = int(found.sum())
    log_ratio = hits * math.log(held / max(chance, 1e-12))
    log_ratio += (len(found) - hits) * math.log((1 - held) / (1 - chance))
    ratio = min(_LENIENT_RATIO / shortness**2, _STRICT_RATIO) if lenient else _STRICT_RATIO
    return log_ratio > math.log(ratio)


def _p_scores(record: Record | None, detections: Detections) -> float | None:
    """The chance that scores favour the targets so much, if targets were like references.

    None if there are no scores, or they say no more than the answers do.
    """
    if not (record and record.simulated):
        return None
    scores, _ = record.procedure.decision_variables(record.evidence, record.target, record.gives)
    if detections.catch is not None:
        weights, share = scores[:, 0] - scores.mean(), float(detections.has_target.mean())
        outcomes, distinct = detections.has_target, len(np.unique(scores))
    elif scores.shape[1] > 1:
        # How far the best interval leads does not depend on where a guesser's target is.
        weights, share = np.diff(np.sort(scores)[:, -2:])[:, 0], detections.chance
        outcomes, distinct = detections.found, len(np.unique(weights))
    else:
        return None
    total = float(weights @ (outcomes - share))
    variance = share * (1 - share) * float(weights @ weights)
    third_moment = share * (1 - share) * (1 - 2 * share) * float(np.sum(weights**3))
    trial = np.arange(len(scores))
    if detections.catch is None and np.all(scores[trial, record.response] == scores.max(axis=1)):
        # If the scores alone decided every answer, a target that came second is evidence too.
        leads = scores - scores.mean(axis=1, keepdims=True)
        total = float(leads[trial, record.target].sum())
        variance, third_moment = (float(np.mean(leads**n, axis=1).sum()) for n in (2, 3))
    if distinct <= 2 or not 0 < variance < math.inf:
        return None
    z = total / math.sqrt(variance)
    # The first term of the Cornish-Fisher expansion, since right guesses are rare among many.
    skew = third_moment / variance**1.5
    return NormalDist().cdf(max(skew, 0) * (NormalDist().inv_cdf(_P_SCORES) ** 2 - 1) / 6 - z)


def _p_guessing(trials: Trials, detections: Detections, among: NDArray[np.bool_]) -> float:
    """The chance of finding so many of these targets if they were like the references."""
    from scipy.special import bdtrc

    targets, found, catch = among & detections.has_target, detections.found, detections.catch
    hits, count = int(found[targets].sum()), int(targets.sum())
    if catch is None:
        return float(bdtrc(hits - 1, count, detections.chance))
    record = trials.record
    assert record
    procedure = record.procedure
    assert isinstance(procedure, Detection)
    if record.simulated and procedure.variable not in procedure.reference:
        catch = catch & among  # the references change with the value
    false_alarms, references = int(found[catch].sum()), int(catch.sum())
    # A learned criterion was set on practice trials. These count as further catch trials, unless
    # the false alarms show that the criterion did not hold.
    practice, rate = procedure.criterion_trials, procedure.false_alarm_rate
    if bdtrc(false_alarms - 1, references, rate) > _P_CRITERION_HELD:
        false_alarms, references = false_alarms + round(rate * practice), references + practice
    return _mid_p(hits, count, false_alarms, references)


def _mid_p(hits: int, targets: int, false_alarms: int, references: int) -> float:
    """Return the mid-p value of Fisher's exact test, since the ordinary p value is conservative."""
    from scipy.special import gammaln

    yes = hits + false_alarms
    possible = np.arange(max(yes - references, 0), min(yes, targets) + 1)
    cells = (possible, targets - possible, yes - possible, references - yes + possible)
    log_chance = -sum(gammaln(cell + 1) for cell in cells)
    chance = np.exp(log_chance - np.max(log_chance))
    return float(chance @ (np.sign(possible - hits) + 1) / 2 / chance.sum())
