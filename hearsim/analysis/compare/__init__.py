"""Comparing a model's results with people's."""
