"""One package for each language. JavaScript and Go share the one for tree-sitter."""
