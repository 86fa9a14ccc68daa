"""Pictures as brightness and colour, and their octaves."""
