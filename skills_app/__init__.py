"""The product: the skill document, its storage, the actions on it, and the runtime that executes it."""
