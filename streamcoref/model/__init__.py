"""The network and the folders that hold it."""
