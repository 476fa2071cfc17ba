"""The modules that a snippet imports, such as `torch.nn`, and errors for names they lack."""
