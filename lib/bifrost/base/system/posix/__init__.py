"""Linux and macOS. Import from the package above, which chooses."""
