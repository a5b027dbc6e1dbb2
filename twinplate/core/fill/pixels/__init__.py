"""Arithmetic on pictures, which knows nothing of a shot."""
