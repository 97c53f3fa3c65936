"""Hearing aids, which act on a sound before it reaches the ear."""
