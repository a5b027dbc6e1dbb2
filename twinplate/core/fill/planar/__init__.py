"""Ebdelli, Le Meur and Guillemot: inpainting from a short window of frames, aligned region by region."""
