"""Deciding what a table means. Every guess that a reader makes is here, and ends in a `Layout`.

A role comes from the user's options, or else from a known export, or else from what the data
proves. Where those leave it open, an `AmbiguousError` offers each reading as options.
"""
