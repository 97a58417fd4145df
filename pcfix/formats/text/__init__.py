"""Point clouds as text: tables and PTX, and the line and number handling that other text formats share."""
