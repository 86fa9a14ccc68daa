"""The `vj` command: arguments, printing, and the batch and webcam loops."""
