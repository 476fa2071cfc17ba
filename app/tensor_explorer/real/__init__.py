"""Records real NumPy and PyTorch as they run in this process, and changes nothing that they do.

Each operation runs as usual, and its record (a `Step`) is worked out afterwards from its arguments
and its result. PyTorch is never imported here: it is used if the program has imported it.
"""
