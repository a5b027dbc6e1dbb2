"""Masks that were made elsewhere: which eye and layer they are for, and how their pixels are read."""
