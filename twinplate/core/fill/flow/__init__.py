"""Motion under a hole, and the layer that each pixel moves with."""
