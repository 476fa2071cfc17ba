"""Why an operation was refused, in the user's shapes. A library attaches these as it raises."""
