"""Keys of source code and of library versions, so that a result goes stale with them."""
