"""Runs the command line for `python -m console`."""

from .cli import main

main()
