"""The Python in the browser's worker: a session that answers the page, and the Panel view."""
