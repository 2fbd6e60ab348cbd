"""Reads Fleet's objects with their options and Helm values, which no snapshot holds."""
