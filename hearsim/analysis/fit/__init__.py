"""The search and the statistics of fitting a model's parameters to people."""
