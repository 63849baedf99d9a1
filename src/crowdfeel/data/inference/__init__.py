"""Deciding what a table means: its columns' roles, its groups, and which recording a trace is of.

A role comes from the user's options, or else from a known export, or else from what the data
proves. Where those leave it open, an `AmbiguousError` offers each reading as options.
How a file is written (its header, decimal marks and units of time) is for `data.tables` to see.
"""
