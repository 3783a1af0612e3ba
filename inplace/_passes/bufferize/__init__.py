"""From decisions to IR. Nothing here decides."""
