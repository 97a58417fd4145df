"""Looking at clouds: colour scales, drawing without a display, and windows."""
