"""Observers that train a classical classifier."""
