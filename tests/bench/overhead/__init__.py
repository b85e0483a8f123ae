"""What the bridge itself costs, each figure beside its floor. `make bench` runs it."""
