"""A method at work on a data set: set up, fitted, and tested on held-out items."""
