"""Segment Anything 2.1, from the extra `sam`. Only `inference` imports torch, and only one worker imports that."""
