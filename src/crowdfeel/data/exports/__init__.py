"""An adapter for each tool whose exports are known. Each goes by its tool's own signature."""
