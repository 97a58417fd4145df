"""A network over a cloud of any size: tiles, batches and memory."""
