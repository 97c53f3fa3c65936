"""The observer that trains a convolutional network."""
