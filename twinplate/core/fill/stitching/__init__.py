"""Joining copies along seams that do not show."""
