"""Measuring a detector: matching its boxes to labels, curves, and confidence intervals."""
