"""Judgements that one item ranks above another: from a file, or made from ratings."""
