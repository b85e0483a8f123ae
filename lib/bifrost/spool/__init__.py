"""The folders that the scripts share, and the rules for writing in them."""
