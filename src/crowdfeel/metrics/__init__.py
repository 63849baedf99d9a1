"""Pure functions that say how good predictions are."""
