"""The columns that hearsim itself puts in the views of a run. db/README.md explains each."""

CELL_COLUMNS = ("listener", "observer", "subject")
"""With the conditions, these identify a cell. They come first in every view."""
TRIAL_COLUMNS = ("track", "trial", "target", "response", "correct", "evidence")
RECORDING_COLUMNS = ("item", "frame")
"""A trial has these if it plays a recording, and if each frame gets an answer."""
ACCURACY_COLUMNS = ("trials", "p_correct")
THRESHOLD_COLUMNS = ("threshold", "lower", "upper", "status", "details")

OUTCOME_COLUMNS = (*TRIAL_COLUMNS, *RECORDING_COLUMNS, *ACCURACY_COLUMNS, *THRESHOLD_COLUMNS)
"""The columns of trials, accuracy and thresholds that do not say which group a row is in."""
RESERVED_COLUMNS = (
    *CELL_COLUMNS,
    *OUTCOME_COLUMNS,
    *("class", "rule"),  # These group the rows of accuracy and of thresholds.
    *("stopped", "summary"),  # These describe an adaptive track.
    *("token", "score"),  # These belong to a measure.
)
"""A condition cannot have one of these names."""
