"""Destinations of results: files, streams, brokers and pages. Each implements `base.Output`."""
