"""Running one section of a cascade: on the sliding windows of an image pyramid, or on separate patches."""
