"""A task's own checkout of the repo, and bringing its change back."""
