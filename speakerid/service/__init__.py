"""A bank over HTTP, with a page to try it from. Needs the `serve` extra."""
