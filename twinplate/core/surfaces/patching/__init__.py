"""Laying a picture on a tracked surface, so that it looks filmed there."""
