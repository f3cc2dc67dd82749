"""Runs workflows and their test cases."""
