"""A neural method's head, trained together with its backbone."""
