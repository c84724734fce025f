"""Compare what an old Python function and its new form do on the same inputs."""
