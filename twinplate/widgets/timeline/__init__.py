"""Frames, keys and progress, along time."""
