"""Operations that read or write the elements that an index or a mask chooses."""
