"""Code that is copied to the report folder and runs inside the project's own test runner."""
