"""Whether a change does what was asked: its own tests on the old code and the new, and its mutants."""
