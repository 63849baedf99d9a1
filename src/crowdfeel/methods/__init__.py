"""The methods by name, the papers' presets, and the phrases of the text prior."""
