"""A change's life, from submitting to undoing. `lifecycle` has its steps, and `deploy` makes it live."""
