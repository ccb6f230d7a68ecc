"""The routes. Each one's docstring is its OpenAPI description."""
