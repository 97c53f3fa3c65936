"""From a protocol's conditions and names to its cells."""
