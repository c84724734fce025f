"""What a model is sent, and how its replies are read."""
