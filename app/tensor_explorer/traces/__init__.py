"""The record of a run: its steps, the recorder that collects them, and how elements moved."""
