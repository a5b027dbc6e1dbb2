"""Inventing what nothing shows, from the rest of one picture."""
