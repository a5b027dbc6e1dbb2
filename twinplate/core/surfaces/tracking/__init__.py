"""Following a flat surface by its pixels."""
