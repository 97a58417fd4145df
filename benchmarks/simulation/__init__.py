"""Generated objects, scenes and scans of them, for training the screen and for measuring completion."""
