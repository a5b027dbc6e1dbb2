"""The panes that show the shot, and the cache of frames that are ready to show."""
