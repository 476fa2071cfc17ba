"""What runs in the browser's worker: the session that answers the page, and the Panel app."""
