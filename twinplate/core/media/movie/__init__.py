"""Reading movies, and what writing them stands on: FFmpeg's containers, frames and Y'CbCr planes."""
