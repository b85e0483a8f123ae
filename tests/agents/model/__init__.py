"""A loopback stand-in for the model APIs that the agent CLIs talk to."""
