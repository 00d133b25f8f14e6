"""Data types that every layer shares: frames, results, events, boxes and errors."""
