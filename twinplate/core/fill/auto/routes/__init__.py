"""How the pixels of a hole are followed to the pictures that show them."""
