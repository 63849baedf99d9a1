"""Questions about models and data: evaluate, compare, explain and suggest."""
