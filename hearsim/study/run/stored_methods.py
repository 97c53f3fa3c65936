"""A run stores its Methods, so that its report can be written from the database alone."""

import json
import warnings

import pandas as pd

from hearsim.protocol.protocol import Protocol
from hearsim.report.methods.passages import Passage, passages
from hearsim.study.run.variation import varying

METHODS = "_methods"
"""The name of the table, which has no view."""


def methods_table(protocol: Protocol) -> pd.DataFrame:
    """One cell, with the passages as JSON."""
    found: list[Passage] = []
    try:
        found = passages(protocol, varying(protocol))
    except Exception as error:  # a mistake in a plugin's wording must not stop the experiment
        reason = f"{type(error).__name__}: {error}"
        warnings.warn(f"the Methods will only list the settings: {reason}", stacklevel=3)
    return pd.DataFrame({"passages": [json.dumps(found)]})
