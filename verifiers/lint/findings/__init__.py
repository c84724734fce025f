"""What linters, type checkers and scanners report."""
