"""Export a model's networks as standard ONNX files, for other inference runtimes."""
