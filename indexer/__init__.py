"""Source text: its symbols, the context of a function, and splicing. Private to caveman-refactor."""
