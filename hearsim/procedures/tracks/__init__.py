"""The ways in which the variable's values are chosen."""
