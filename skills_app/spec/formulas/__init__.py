"""How CEL formulas are parsed and worked out. The rest of the product uses them through `expressions`."""
