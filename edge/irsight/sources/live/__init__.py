"""Frame delivery and reconnection for live sources."""
