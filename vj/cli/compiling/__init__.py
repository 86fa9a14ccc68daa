"""`vj compile`, and the help that a first `vj detect` gets from a second core."""
