"""Chat turns of the built-in agent, for agents and for the playground."""
