"""Painted keys, and how they travel through time and into the other eye."""
