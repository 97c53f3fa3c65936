"""Calibrated sounds, the stimuli that make them, and the hearing aids that process them."""

from hearsim.stimuli.aids.aid import Aid
from hearsim.stimuli.aids.compression import Compression
from hearsim.stimuli.aids.linear import Linear, NalR
from hearsim.stimuli.aids.plugin import as_aid
from hearsim.stimuli.corpora.corpus import Corpus, Folder, Item
from hearsim.stimuli.corpora.labelled import LabelledCorpus
from hearsim.stimuli.sound import Sound
from hearsim.stimuli.source import Source
from hearsim.stimuli.sources.babble import Babble
from hearsim.stimuli.sources.clicks import Click, ClickTrain
from hearsim.stimuli.sources.harmonic_complex import HarmonicComplex
from hearsim.stimuli.sources.item import CorpusItem
from hearsim.stimuli.sources.noise import Noise
from hearsim.stimuli.sources.recording import Recording
from hearsim.stimuli.sources.tone import Tone
from hearsim.stimuli.stimulus import Part, Stage, Stimulus
from hearsim.stimuli.transforms.am import AmplitudeModulation
from hearsim.stimuli.transforms.fm import FrequencyModulation
from hearsim.stimuli.transforms.gap import Gap
from hearsim.stimuli.transforms.in_noise import InNoise
from hearsim.stimuli.transforms.masker_probe import MaskerProbe
from hearsim.stimuli.transforms.mix import Mix
from hearsim.stimuli.transforms.reverb import Reverb
from hearsim.stimuli.transforms.rove import Rove
from hearsim.stimuli.transforms.sequence import Sequence

__all__ = [
    "Aid",
    "AmplitudeModulation",
    "Babble",
    "Click",
    "ClickTrain",
    "Compression",
    "Corpus",
    "CorpusItem",
    "Folder",
    "FrequencyModulation",
    "Gap",
    "HarmonicComplex",
    "InNoise",
    "Item",
    "LabelledCorpus",
    "Linear",
    "MaskerProbe",
    "Mix",
    "NalR",
    "Noise",
    "Part",
    "Recording",
    "Reverb",
    "Rove",
    "Sequence",
    "Sound",
    "Source",
    "Stage",
    "Stimulus",
    "Tone",
    "as_aid",
]
