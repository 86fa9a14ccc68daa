"""Boxes on images, in the formats that labelling tools and benchmarks write. `reading` is the way in."""
