"""The observer whose network was trained once, on many tasks."""
