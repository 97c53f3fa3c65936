"""Statistical tests and summaries over the cells of an experiment."""
