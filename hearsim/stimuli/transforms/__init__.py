"""Stimuli that change or combine other stimuli."""
