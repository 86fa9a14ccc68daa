"""Video files and streams, through PyAV; and cameras, through OpenCV."""
