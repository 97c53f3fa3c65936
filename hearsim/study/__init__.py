"""The functions behind the commands, which connect the engine, the store and the report."""
