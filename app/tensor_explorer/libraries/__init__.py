"""The libraries that a snippet imports. Each reports its operations to the recorder."""
