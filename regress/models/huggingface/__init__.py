"""Loading a user's Hugging Face model, from a folder, an adapter or a state dict."""
