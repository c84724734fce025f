"""One package for each language's tools."""
