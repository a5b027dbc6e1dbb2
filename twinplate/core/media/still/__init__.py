"""Still images: sequences of them, their channels, and the formats that hold them."""
