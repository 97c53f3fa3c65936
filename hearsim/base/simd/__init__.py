"""Vector instructions and elementary functions for Numba kernels."""
