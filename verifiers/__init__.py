"""Whether a changed tree still works. Private to caveman-refactor."""
