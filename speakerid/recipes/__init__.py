"""Ways to model and score speakers."""
