"""The rules, one module per stage. A rule returns a verdict, or None if it does not apply."""
