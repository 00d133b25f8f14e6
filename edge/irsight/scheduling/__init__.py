"""Latency budgets: cost models, work quotas and the per-frame scheduler."""
