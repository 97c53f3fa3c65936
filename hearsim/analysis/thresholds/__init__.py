"""Rules that turn a cell's trials into a threshold, and the checks on them."""
