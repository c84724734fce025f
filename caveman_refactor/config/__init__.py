"""Settings: what they may be, and where they come from."""
