"""The questions that a trial can ask."""
