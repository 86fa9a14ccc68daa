"""The kinds of feature that a section of a cascade can test."""

from enum import StrEnum


class FeatureType(StrEnum):
    HAAR = "haar"  # weighted rectangles of grey pixels, divided by the window's contrast
    LBP = "lbp"  # local binary patterns, which need no normalisation
    CHANNELS = "channels"  # weighted rectangles of gradient channels, which are normalised when they are made
