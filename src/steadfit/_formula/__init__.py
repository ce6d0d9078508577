"""Formulas as plain data: how they are evaluated, tidied and printed."""
