"""The server of a study: a page for those who judge, and one for the owner."""
