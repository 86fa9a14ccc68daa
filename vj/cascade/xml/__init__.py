"""OpenCV's XML cascades: reading them, writing them, and finding its stock files."""
