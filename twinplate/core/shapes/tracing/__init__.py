"""From mattes to Bézier shapes with few keys. Positions here are complex numbers: x + yj."""
