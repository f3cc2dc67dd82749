"""Reading and writing skills in other formats. `imports` and `exports` are the ways in."""
