"""What several explorers use: the base class, types of setting, parsers and sample tensors."""
