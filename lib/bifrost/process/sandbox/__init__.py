"""Confining a program: a policy says what it may read, write and reach; a backend enforces it."""

from bifrost.process.sandbox.bubblewrap import (
    NAME,
    PROGRAM,
    can_layer,
    confined,
    is_forbidden,
    obstacle,
)

__all__ = ["NAME", "PROGRAM", "can_layer", "confined", "is_forbidden", "obstacle"]
