"""Finders: from a grey frame to candidate boxes."""
