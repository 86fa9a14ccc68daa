"""The user's positives and backgrounds: listing, reading and checking them, and the validation split."""
