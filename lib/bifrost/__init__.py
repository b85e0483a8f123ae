"""Hand a plan to a local coding agent, and get back evidence."""

__version__ = "0.5.0"
