"""The dockable panels, and the bars and pages around the viewer."""
