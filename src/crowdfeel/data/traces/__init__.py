"""Ratings that run along a recording, and how they are joined to its frames or features."""
