"""Behind `jit`: compiling quickly, for which processor, and the cache of compiled kernels."""
