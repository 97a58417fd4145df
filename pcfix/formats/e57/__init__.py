"""E57, through the optional pye57: scans with their poses, and images."""
