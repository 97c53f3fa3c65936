"""Audiograms, and reading them from the files of clinics and surveys."""
