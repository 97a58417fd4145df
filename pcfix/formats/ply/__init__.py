"""PLY, ASCII or binary in either byte order, with any elements beside the vertices."""
