"""Checks of a whole protocol, which are made before anything is computed."""
