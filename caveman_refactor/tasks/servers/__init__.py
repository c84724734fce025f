"""Refactors and callers in TypeScript, JavaScript and Go, as the language server of each finds them."""
