"""One module for each dialect: what its ops read, write and alias, and what they become on buffers."""
