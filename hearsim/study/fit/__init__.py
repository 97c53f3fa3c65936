"""`hearsim fit`."""
