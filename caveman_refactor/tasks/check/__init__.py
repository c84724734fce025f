"""A verdict on a change that someone else made."""
