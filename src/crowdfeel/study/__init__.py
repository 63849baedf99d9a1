"""Collected judgements: their storage and their scheduling."""
