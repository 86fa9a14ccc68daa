"""Boosting one stage of a section: the weak learners' features, the stage's threshold, and box regression."""
