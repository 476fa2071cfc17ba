"""Computes the answers to exercises, and judges what learners give."""
