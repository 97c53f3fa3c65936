"""Observers with a fixed rule, or one that they learn in a short practice."""
