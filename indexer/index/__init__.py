"""Questions about the whole project: its files, their symbols and imports, and its tests."""
