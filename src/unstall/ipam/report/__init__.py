"""Renders the answers of `unstall ipam` for a terminal.

Each command has a module of its name, and `common` has the wording and layout that they share.
"""
