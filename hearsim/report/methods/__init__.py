"""The Methods section of a report."""
