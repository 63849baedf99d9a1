"""How many people chose each label, from a wide table or a long one."""
