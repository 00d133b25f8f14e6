"""Metrics and reports for detectors, trackers and classifiers."""
