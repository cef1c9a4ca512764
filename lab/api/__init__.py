"""The public functions, which wire the packages together."""
