"""The controllers that make and edit masks."""
