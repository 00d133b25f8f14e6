"""Procedural 3-D shapes of people, animals, vehicles and clutter, with their thermal materials."""
