"""From trials to thresholds, and from thresholds to statistics."""

from hearsim.analysis.analysis import Analysis
from hearsim.analysis.compare.compare import Compare, compare_with_human
from hearsim.analysis.measure.measure import Ear, SoundMeasure
from hearsim.analysis.measure.nsim import Nsim, nsim
from hearsim.analysis.rule import Record, Threshold, ThresholdRule, Trials
from hearsim.analysis.statistics.anova import Anova, anova
from hearsim.analysis.statistics.confusions import (
    Confusions,
    confusion_matrix,
    confusion_rmse,
    transmitted_information,
)
from hearsim.analysis.statistics.post_hoc import PostHoc, post_hoc
from hearsim.analysis.statistics.regression import LogisticRegression, logistic_regression
from hearsim.analysis.statistics.shifts import ThresholdShift, threshold_shift
from hearsim.analysis.stmi_index import Stmi, stmi
from hearsim.analysis.thresholds.d_prime import DPrime
from hearsim.analysis.thresholds.lindahl import DecisionVariable, FixedCriterion, IdealCriterion
from hearsim.analysis.thresholds.psychometric import Psychometric
from hearsim.analysis.thresholds.reversals import Reversals
from hearsim.analysis.thresholds.signal_detection import detection_table

__all__ = [
    "Analysis",
    "Anova",
    "Compare",
    "Confusions",
    "DPrime",
    "DecisionVariable",
    "Ear",
    "FixedCriterion",
    "IdealCriterion",
    "LogisticRegression",
    "Nsim",
    "PostHoc",
    "Psychometric",
    "Record",
    "Reversals",
    "SoundMeasure",
    "Stmi",
    "Threshold",
    "ThresholdRule",
    "ThresholdShift",
    "Trials",
    "anova",
    "compare_with_human",
    "confusion_matrix",
    "confusion_rmse",
    "detection_table",
    "logistic_regression",
    "nsim",
    "post_hoc",
    "stmi",
    "threshold_shift",
    "transmitted_information",
]
