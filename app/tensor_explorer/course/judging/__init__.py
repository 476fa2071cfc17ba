"""Computes the answers to exercises, and judges learners' answers. Start at verdicts.py."""
