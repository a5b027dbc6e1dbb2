"""Brushes that change a picture: clone, heal, colour and blur."""
