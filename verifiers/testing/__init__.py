"""Select the tests that a change needs, run them, and compare them with the baseline."""
