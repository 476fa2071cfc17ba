"""Serves a site on this computer, and rebuilds it when its lessons change."""
