"""Speed, side by side with peers: `python -m profiles.bench`."""
