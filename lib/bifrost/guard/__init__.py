"""What may be read, run, planned and shown."""
