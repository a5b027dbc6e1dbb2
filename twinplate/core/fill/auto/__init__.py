"""The default engine: real pixels from other frames and the other eye, and invention only for the rest."""
