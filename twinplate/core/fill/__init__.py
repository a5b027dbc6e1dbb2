"""Stages that fill a hole, and the engines built from them."""
