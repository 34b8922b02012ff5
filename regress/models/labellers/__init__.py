"""Running a user's classifier or tagger, in torch or as an ONNX export."""
