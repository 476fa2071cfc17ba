"""Reads boxes, plain or folded, as other tools write them: admonitions, callouts and `<details>`.

markers.py finds the lines that open and close a box, openings.py reads what an opening says, and
plugin.py turns each tool's boxes into the same tokens.
"""
