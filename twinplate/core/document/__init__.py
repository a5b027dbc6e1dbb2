"""The saved project, its edits and its file."""
