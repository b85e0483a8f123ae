"""Windows. Import from the package above, which chooses."""
