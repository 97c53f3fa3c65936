"""Stores a run's Methods, so that its report can be written from the database alone."""

import json
import warnings

import pandas as pd

from hearsim.report.describing import passages
from hearsim.store.database import Connection
from hearsim.store.writes import set_table
from hearsim.study.experiment import Experiment
from hearsim.study.variation import varying

METHODS = "_methods"
"""The name of the table, which has no view."""


def store_methods(connection: Connection, experiment: Experiment) -> None:
    protocol = experiment.protocol
    try:
        text = json.dumps(passages(protocol, varying(protocol)))
    except Exception as error:  # a mistake in a plugin's wording must not stop the experiment
        reason = f"{type(error).__name__}: {error}"
        warnings.warn(f"the Methods will only list the settings: {reason}", stacklevel=3)
        return
    set_table(connection, experiment.run, METHODS, pd.DataFrame({"passages": [text]}))
