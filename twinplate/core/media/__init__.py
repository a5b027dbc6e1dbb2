"""Shots in, frames out, colour."""
