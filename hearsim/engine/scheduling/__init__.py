"""Deciding which work to do next, and handing it to workers in batches."""
