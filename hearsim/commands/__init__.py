"""The commands of the `hearsim` program.

Each command imports what it needs only when it runs, so that `--help` answers at once.
"""
