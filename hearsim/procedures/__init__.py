"""From evidence to answers, and from answers to the next trial."""

from hearsim.procedures.models.virtual_listener import VirtualListener
from hearsim.procedures.outcome import Answer, TrialOutcome
from hearsim.procedures.procedure import Layout, Procedure
from hearsim.procedures.session import Session, Trial
from hearsim.procedures.tasks.classification import Classification
from hearsim.procedures.tasks.nafc import Nafc
from hearsim.procedures.tasks.odd_one_out import OddOneOut
from hearsim.procedures.tasks.same_different import SameDifferent
from hearsim.procedures.tasks.yes_no import YesNo
from hearsim.procedures.track import AdaptiveTrack, Series, TaskInfo, Track, TrackEnd, Tracker
from hearsim.procedures.tracks.constant import Constant
from hearsim.procedures.tracks.quest_plus import QuestPlus
from hearsim.procedures.tracks.staircase import Staircase

__all__ = [
    "AdaptiveTrack",
    "Answer",
    "Classification",
    "Constant",
    "Layout",
    "Nafc",
    "OddOneOut",
    "Procedure",
    "QuestPlus",
    "SameDifferent",
    "Series",
    "Session",
    "Staircase",
    "TaskInfo",
    "Track",
    "TrackEnd",
    "Tracker",
    "Trial",
    "TrialOutcome",
    "VirtualListener",
    "YesNo",
]
