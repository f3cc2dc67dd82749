"""Conditions as people build them, in rows. What is stored is their CEL."""

from .checks import gaps, problems
from .parser import parse
from .rows import OPERATORS, ORDERS, Clause, Condition

__all__ = ["OPERATORS", "ORDERS", "Clause", "Condition", "gaps", "parse", "problems"]
