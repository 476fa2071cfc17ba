"""Operations that create tensors: from data, from a shape, or at random."""
