"""Chapter 6 of Raimbault's thesis: exemplar-based inpainting along stereo trajectories."""
