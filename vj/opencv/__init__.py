"""OpenCV 4's cascade class and functions, for programs that were written against them."""
