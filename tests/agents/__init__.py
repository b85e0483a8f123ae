"""The real agent CLIs, against a scripted model, with no network. Run by `make test-agents`."""
