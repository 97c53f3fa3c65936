"""Audio files, and folders of them with their labels."""
