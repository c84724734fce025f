"""One package for each language's tools. verifier.py has the list of them."""
