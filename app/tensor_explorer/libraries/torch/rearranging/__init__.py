"""Operations that copy elements to new places: cat, stack, repeat, flip, pad, diag and the like."""
