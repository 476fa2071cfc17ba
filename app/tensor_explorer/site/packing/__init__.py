"""Downloads and packs the files that every site has: Python, its packages, and our scripts."""
