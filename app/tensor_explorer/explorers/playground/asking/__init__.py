"""Asks for what a snippet lacks, and writes the lines that supply it into the editor."""
