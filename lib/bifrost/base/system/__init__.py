"""What differs between operating systems. The rest of Bifrost asks here, and not which one it is.

Each module at this level gives one interface on all of them. A module in posix/ or windows/
asserts its platform first, which is also what makes mypy skip it on the other.
"""
