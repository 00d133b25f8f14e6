"""Inference for the boosted cascade of format 1 models."""
