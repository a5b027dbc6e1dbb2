"""Deliverables: plates, mattes and motion."""
