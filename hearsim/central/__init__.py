"""Central stages, and the pathway that takes a sound through aid, ear and stages."""

from hearsim.central.forward_masking import ForwardMasking
from hearsim.central.pathway import Pathway
from hearsim.central.stage import CentralStage

__all__ = ["CentralStage", "ForwardMasking", "Pathway"]
