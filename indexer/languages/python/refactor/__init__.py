"""Rename, move and delete Python definitions. Each edit is made in place, so that no other byte moves."""
