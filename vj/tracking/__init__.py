"""Following objects through video."""
