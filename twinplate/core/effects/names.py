"""The effects that are sought."""

from typing import Literal

Effect = Literal["edges", "shadow", "reflection", "spray", "occluders"]
"""Edges are what a mask missed of the object itself. Occluders are what passes in front of it, and must stay."""
