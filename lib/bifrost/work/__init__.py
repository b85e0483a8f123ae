"""A task's life, from the request to the sealed result."""
