"""What admins set up: agents, connections, environments, language models, webhooks and encryption keys."""
