"""Decoders that keep the new model's gain and repair most of its flips, and their tuning."""
