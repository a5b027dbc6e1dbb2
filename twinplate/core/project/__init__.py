"""The saved document, and the tasks that read it."""
