"""The demo, and the example spool that is made from the same project."""
