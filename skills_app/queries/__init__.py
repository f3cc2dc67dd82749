"""The read-only queries that pages and the API share."""
