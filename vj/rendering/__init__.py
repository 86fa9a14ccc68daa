"""Changing pictures where their objects are."""
