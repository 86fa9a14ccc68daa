"""From a picture to scored boxes: the sections in turn, box regression, non-maximum suppression and scores."""
