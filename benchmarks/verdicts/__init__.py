"""Seeded edits to real projects, with each project's own formatter, linter, type checker and suite as the oracle."""
