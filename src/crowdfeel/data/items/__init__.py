"""What the rows of a table are about: files, stored pictures, vectors or features."""
