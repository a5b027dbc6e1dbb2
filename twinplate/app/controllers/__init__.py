"""One for each activity. They turn the artist's intents into edits of the document, or into jobs."""
