"""From evidence to answers, and from answers to the next trial."""

from hearsim.procedures.classification import Classification
from hearsim.procedures.constant import Constant
from hearsim.procedures.nafc import Nafc
from hearsim.procedures.odd_one_out import OddOneOut
from hearsim.procedures.outcome import Answer
from hearsim.procedures.procedure import Layout, Procedure
from hearsim.procedures.quest_plus import QuestPlus
from hearsim.procedures.same_different import SameDifferent
from hearsim.procedures.session import Session, Trial
from hearsim.procedures.staircase import Staircase
from hearsim.procedures.track import AdaptiveTrack, Series, Terrain, Track, TrackEnd, Tracker
from hearsim.procedures.virtual_listener import VirtualListener
from hearsim.procedures.yes_no import YesNo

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
    "Terrain",
    "Track",
    "TrackEnd",
    "Tracker",
    "Trial",
    "VirtualListener",
    "YesNo",
]
