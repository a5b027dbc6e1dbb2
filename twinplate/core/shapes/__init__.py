"""Bézier shapes: how they are drawn into mattes, edited, traced from mattes, and read from other tools."""
