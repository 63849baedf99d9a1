"""The three reports. Each has a module that gathers its facts, and a template of the same name."""
