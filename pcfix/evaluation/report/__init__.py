"""What a run found, as tables, JSON, CSV and one HTML page."""
