"""The built-in agent that needs no model: it applies a plan's fenced diff blocks.

`fences` finds the blocks, `parse` and `names` read them, `hunks` edits one file's bytes,
`bounds` says which paths may change, and `draft` holds the result until all of it is known.
"""
