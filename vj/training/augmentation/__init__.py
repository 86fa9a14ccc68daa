"""Random variations of the positives and the backgrounds, so that every stage sees new samples."""
