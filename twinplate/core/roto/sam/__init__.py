"""Segment Anything 2.1, from the extra `sam`. Only `network` imports torch, and only workers import that."""
