"""TODO: say how this package's modules fit together."""
