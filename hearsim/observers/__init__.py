"""From the response of the ear to evidence."""

from hearsim.observers.classifiers.bagged_trees import BaggedTrees
from hearsim.observers.classifiers.logistic import Logistic
from hearsim.observers.classifiers.svm import Svm
from hearsim.observers.cnn.networks import HaroNetwork, Layers, LindahlNetwork
from hearsim.observers.cnn.observer import Cnn
from hearsim.observers.cnn_networks import Network, Shape, Size
from hearsim.observers.detectors.energy import Energy
from hearsim.observers.detectors.hamacher import Hamacher
from hearsim.observers.detectors.neurometric import Neurometric
from hearsim.observers.detectors.poisson import AllInformation, RatePlace
from hearsim.observers.detectors.softmax import Softmax
from hearsim.observers.detectors.template import Template
from hearsim.observers.general.observer import General
from hearsim.observers.observer import (
    InformedObserver,
    ListeningObserver,
    Memory,
    Observer,
    Practice,
    ScoringObserver,
)
from hearsim.observers.simulated import Simulated
from hearsim.observers.trained import Checkpoints, Examples, TrainedObserver
from hearsim.observers.window import WindowedObserver

__all__ = [
    "AllInformation",
    "BaggedTrees",
    "Checkpoints",
    "Cnn",
    "Energy",
    "Examples",
    "General",
    "Hamacher",
    "HaroNetwork",
    "InformedObserver",
    "Layers",
    "LindahlNetwork",
    "ListeningObserver",
    "Logistic",
    "Memory",
    "Network",
    "Neurometric",
    "Observer",
    "Practice",
    "RatePlace",
    "ScoringObserver",
    "Shape",
    "Simulated",
    "Size",
    "Softmax",
    "Svm",
    "Template",
    "TrainedObserver",
    "WindowedObserver",
]
