"""A finder that runs an Ultralytics YOLO detection model, exported to ONNX."""
