"""Affinity between tracks, the cluster tree, and the artist's cut through it and clicks on it."""
