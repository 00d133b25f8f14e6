"""The application around a pipeline: configuration, outputs and the frame loop."""
