"""The features that ferns test: differences between box means of channels, with one byte for each cell."""
