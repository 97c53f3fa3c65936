"""Models as the participants of a session."""
