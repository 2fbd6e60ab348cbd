"""Renders the answers of `unstall ipam` for a terminal: one module a command, and `common`."""
