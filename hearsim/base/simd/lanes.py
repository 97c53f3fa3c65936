"""The width of a vector, in a module of its own so that reading it does not load Numba."""

LANES = 16
"""The number of channels or fibres that a kernel advances together."""
