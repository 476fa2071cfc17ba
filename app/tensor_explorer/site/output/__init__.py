"""Writes to disk: a site as a folder or as a SCORM zip, and the starter lesson."""
