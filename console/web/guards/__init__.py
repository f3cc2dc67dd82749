"""The list of a team's live guards."""
