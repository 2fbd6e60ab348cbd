"""The answers of `unstall ipam`, for a terminal."""
