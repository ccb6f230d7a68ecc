"""Trial lists, as the field publishes them, and their scores."""
