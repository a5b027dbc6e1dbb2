"""Flow, disparity, tracks and camera motion."""
