"""Converting JSON Schemas between dialects, and narrowing them for providers."""
