"""The commands of `bifrost`, one to a module."""
