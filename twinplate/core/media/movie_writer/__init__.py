"""Writing a movie: its picture, and all that surrounded the picture in its source."""
