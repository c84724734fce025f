"""One file for each check. verifier.py has the list of them."""
