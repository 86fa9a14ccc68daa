"""Training a cascade from a dataset."""
