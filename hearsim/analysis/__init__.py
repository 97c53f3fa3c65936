"""From trials to thresholds, and from thresholds to statistics."""

from hearsim.analysis.analysis import Analysis
from hearsim.analysis.compare import Compare, compare_with_human
from hearsim.analysis.confusions import (
    Confusions,
    confusion_matrix,
    confusion_rmse,
    transmitted_information,
)
from hearsim.analysis.d_prime import DPrime
from hearsim.analysis.lindahl import DecisionVariable, FixedCriterion, IdealCriterion
from hearsim.analysis.measure import Ear, SoundMeasure
from hearsim.analysis.nsim_index import Nsim, nsim
from hearsim.analysis.pairwise import PostHoc, post_hoc
from hearsim.analysis.psychometric import Psychometric
from hearsim.analysis.regression import LogisticRegression, logistic_regression
from hearsim.analysis.reversals import Reversals
from hearsim.analysis.rule import Threshold, ThresholdRule, Trials
from hearsim.analysis.shifts import ThresholdShift, threshold_shift
from hearsim.analysis.signal_detection import detection_table
from hearsim.analysis.stmi_index import Stmi, stmi
from hearsim.analysis.variance import Anova, anova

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
