"""Passers: things that move over the ground, and go behind what is masked."""
