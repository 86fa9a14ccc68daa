"""What every other layer runs on: compiled kernels, vectors, threads, atomic writes and progress bars."""
