"""A tool's findings as the work of a batch."""
