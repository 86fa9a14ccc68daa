"""Viola–Jones in plain NumPy."""
