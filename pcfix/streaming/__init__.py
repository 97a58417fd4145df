"""Files larger than memory, for any job that works in tiles: spatial blocks on disk, each with a halo."""
