"""What an object changes beyond its mask: its edges, its shadow, its reflection; and what passes in front of it."""
