"""What all estimators stand on: their base class, input scaling and the one torch loop."""
