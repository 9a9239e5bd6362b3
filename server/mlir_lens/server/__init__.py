"""The outside world: files, settings, positions and printing."""
