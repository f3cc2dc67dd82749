"""The code that sends a call, for each kind of binding."""
