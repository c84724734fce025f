"""The formatters and linters that a project has chosen, whatever its language."""
