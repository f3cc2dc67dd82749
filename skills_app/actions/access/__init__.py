"""People, teams and roles, and the ways to sign in."""
