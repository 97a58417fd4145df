"""Generated shapes, for what mesh collections lack. Each is a soup of triangles, (F, 3, 3), with z up."""
