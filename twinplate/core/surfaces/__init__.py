"""Flat surfaces: tracking one by its pixels, and laying a picture on it."""
