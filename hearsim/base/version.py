"""The version of hearsim."""

__version__ = "0.2.0"

KEYED_SEPARATELY = True  # The version number changes no result, so it stays out of code keys.
