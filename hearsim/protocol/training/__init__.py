"""From an observer's `training` section to the plan of its training."""
