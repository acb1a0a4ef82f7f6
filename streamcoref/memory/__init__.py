"""The entity memory of one stream: compiled tables, vectors on the device, and what has been reported."""
