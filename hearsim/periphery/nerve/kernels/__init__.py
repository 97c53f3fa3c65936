"""The compiled stages of the nerve models. Importing any of them imports Numba."""
