import sys
from functools import partial
from pathlib import Path

import pytest

from hearsim.base.plugins import Plugins
from hearsim.observers import Observer


@pytest.fixture
def learner(run):
    """The module of the observer `nearest_mean`, with a `run` that knows it."""
    path = Path(__file__).with_name("nearest_mean.py")
    Plugins.load([path])
    module = sys.modules[Observer.kinds["nearest_mean"].__module__]
    module.TRAININGS.clear()
    module.HEARD.clear()
    module.run = partial(run, plugin=[path])
    return module
