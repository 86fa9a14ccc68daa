"""Drawing boxes, cutting them out and covering them."""
