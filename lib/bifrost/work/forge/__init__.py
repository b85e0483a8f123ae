"""Remotes, issues and pull requests. Only what a person starts may use this."""
