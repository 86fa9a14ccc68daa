"""Ferns: trees whose nodes at one depth all ask the same question, so that a vote is one table lookup."""
