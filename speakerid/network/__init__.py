"""An optional speaker network: an ONNX file from WeSpeaker or 3D-Speaker, in the extra `neural`."""
