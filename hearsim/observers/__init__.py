"""From the response of the ear to evidence."""

from hearsim.observers.bagged_trees import BaggedTrees
from hearsim.observers.cnn import Cnn
from hearsim.observers.cnn_networks import Network
from hearsim.observers.energy import Energy
from hearsim.observers.general import General
from hearsim.observers.hamacher import Hamacher
from hearsim.observers.logistic import Logistic
from hearsim.observers.neurometric import Neurometric
from hearsim.observers.observer import (
    InformedObserver,
    ListeningObserver,
    Memory,
    Observer,
    Practice,
    ScoringObserver,
)
from hearsim.observers.poisson import AllInformation, RatePlace
from hearsim.observers.simulated import Simulated
from hearsim.observers.softmax import Softmax
from hearsim.observers.svm import Svm
from hearsim.observers.template import Template
from hearsim.observers.trained import Checkpoints, Examples, TrainedObserver

__all__ = [
    "AllInformation",
    "BaggedTrees",
    "Checkpoints",
    "Cnn",
    "Energy",
    "Examples",
    "General",
    "Hamacher",
    "InformedObserver",
    "ListeningObserver",
    "Logistic",
    "Memory",
    "Network",
    "Neurometric",
    "Observer",
    "Practice",
    "RatePlace",
    "ScoringObserver",
    "Simulated",
    "Softmax",
    "Svm",
    "Template",
    "TrainedObserver",
]
