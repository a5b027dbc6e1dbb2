"""Views that show a model and emit the artist's intents."""
