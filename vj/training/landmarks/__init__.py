"""Training landmarks, for a cascade whose labels have keypoints."""
