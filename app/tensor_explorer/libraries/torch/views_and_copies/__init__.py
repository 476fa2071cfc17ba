"""Views, reshapes, splits and whole copies, and access to a tensor's memory."""
