"""Builds an 8-bit ONNX graph of CAM++ from the published checkpoint's weights."""
