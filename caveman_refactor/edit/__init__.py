"""The path of a change. Start with run.py."""
