"""From a YAML file to plain data, with the line of each key."""
