"""A run stores its Methods, so that its report can be written from the database alone."""

import json
import warnings

import pandas as pd

from hearsim.protocol.protocol import Protocol
from hearsim.report.methods.passages import Passage, passages
from hearsim.study.run.variation import varying

METHODS = "_methods"
"""The name of the table that holds the Methods. It has no view."""


def methods_table(protocol: Protocol) -> pd.DataFrame:
    """Return a table with one value: the passages of the Methods as JSON."""
    found: list[Passage] = []
    try:
        found = passages(protocol, varying(protocol))
    except Exception as error:  # A mistake in a plugin's Methods text must not stop the run.
        reason = f"{type(error).__name__}: {error}"
        warnings.warn(f"the Methods will only list the settings: {reason}", stacklevel=3)
    return pd.DataFrame({"passages": [json.dumps(found)]})
