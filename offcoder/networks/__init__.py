"""Transformer networks: finding and loading one, its tokens, and its forward pass."""
