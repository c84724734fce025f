"""The tasks that follow references through a project: a rename, and --callers. They work only for Python."""
