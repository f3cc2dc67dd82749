"""The skill document and all that can be checked without running it. It is plain Python, without Django."""
