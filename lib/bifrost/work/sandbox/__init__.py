"""What a confined agent or test may see and write. docs/security.md states the threat model."""
