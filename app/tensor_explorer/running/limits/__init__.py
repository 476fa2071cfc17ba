"""The limits on a run: its time, its memory, the size of its values, and the files it changes."""
