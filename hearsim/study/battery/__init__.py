"""`hearsim battery`."""
