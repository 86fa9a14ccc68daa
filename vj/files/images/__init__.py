"""Reading and writing image files, and the arrays of pixels that they hold."""
