"""Front ends that turn a sound into frames of features for a classifier."""
