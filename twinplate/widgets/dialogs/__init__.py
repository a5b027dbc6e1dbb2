"""Opening, exporting, finding a command, and plain questions."""
