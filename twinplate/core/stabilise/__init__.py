"""Taking the shake out of a shot."""
