"""Renders the HTML pages of a course, and the still pictures in them."""
