"""Finds out how many more pods could get their addresses on this node. Nothing here writes."""
