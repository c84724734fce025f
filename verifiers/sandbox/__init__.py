"""Where checks run: a private copy of the project, and processes that cannot write outside it."""
