"""Which files of a folder are its labels, and what to do where there are several."""
