"""LAS and LAZ, 1.0 to 1.4. COPC is read like any LAZ, and written as plain LAZ."""
