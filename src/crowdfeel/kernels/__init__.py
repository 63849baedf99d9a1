"""The machinery that ``auto`` shares between votes and order."""
