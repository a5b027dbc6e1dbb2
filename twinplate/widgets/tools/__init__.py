"""What the mouse and the pen do in the viewer. A tool changes nothing itself: it emits intents."""
