"""Running trees: on every window of an image, and on patches."""
