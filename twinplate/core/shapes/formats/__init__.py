"""Shapes and motion in the files of other tools: Nuke and Silhouette."""
