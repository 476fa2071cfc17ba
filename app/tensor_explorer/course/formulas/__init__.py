"""Finds the TeX formulas in a lesson, and renders them as MathML."""
