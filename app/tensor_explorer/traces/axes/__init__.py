"""A pass over a finished trace that works out which axis is which, and what each is called."""
