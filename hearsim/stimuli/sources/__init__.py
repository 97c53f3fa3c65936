"""Stimuli that make a sound of their own, such as tones, noises and recordings."""
