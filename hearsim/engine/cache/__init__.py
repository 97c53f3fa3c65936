"""The cache of responses, training examples and what observers have learned."""
