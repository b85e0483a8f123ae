"""The dashboard: a local page for reviewing tasks."""
