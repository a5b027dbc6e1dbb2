"""The parts of reading and writing movies, on top of FFmpeg."""
