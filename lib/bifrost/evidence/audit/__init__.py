"""The judge of a task's evidence. It reads the spool and runs no repository code."""
