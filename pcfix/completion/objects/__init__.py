"""Objects: finding them in a scan, asking a model for their whole shapes, and keeping what the scan lacks."""
