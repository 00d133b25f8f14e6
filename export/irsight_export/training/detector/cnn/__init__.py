"""Train the CNN finder. Only `network`, `loss`, `quantisation` and `trainer` import PyTorch."""
