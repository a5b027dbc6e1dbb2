"""What reading and writing movies stand on: FFmpeg's containers, frames and Y'CbCr planes."""
