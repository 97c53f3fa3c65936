"""`hearsim run`, and the steps of a run that a fit shares."""
