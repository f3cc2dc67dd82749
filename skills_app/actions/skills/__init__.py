"""Creating, editing, restoring and removing skills and their drafts."""
