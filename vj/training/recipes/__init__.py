"""The recipes: which sections a cascade has, and how each is trained."""
