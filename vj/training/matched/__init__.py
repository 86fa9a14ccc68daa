"""Sections that learn from labelled photos as a scan meets them: box regressors, and the class scorer."""
