"""The built-in agent that needs no model: it applies a plan's fenced diff blocks.

`fences` finds the blocks; `dialects`, `parse` and `names` read them; `locate` and `hunks` edit one
file's bytes; `bounds` says which paths may change; `draft` holds the result until all of it is
known; and `write` puts it on disk.
"""
