"""The theme and the demo scene."""
