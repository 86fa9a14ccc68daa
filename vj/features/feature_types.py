"""The kinds of feature that a section of a cascade can test."""

from enum import StrEnum


class FeatureType(StrEnum):
    HAAR = "haar"  # weighted rectangles of grey pixels, divided by the window's contrast
    LBP = "lbp"  # local binary patterns, which need no normalisation
    CELLS = "cells"  # differences between box means of colour and gradient channels, which only ferns test
    CHANNELS = "channels"  # weighted rectangles of gradient channels, in models that were trained in format 1
