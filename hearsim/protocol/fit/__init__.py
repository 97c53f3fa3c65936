"""The section `fit`, and the protocols that a fit tries."""
