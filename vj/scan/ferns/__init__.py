"""Running ferns: on every window of an image, and on patches."""
