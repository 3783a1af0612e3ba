"""Where each value would lie in place, and which values end up sharing a buffer."""
