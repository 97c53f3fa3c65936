"""People's results: datasets, and reading them from files."""
