"""Operations that move elements without changing them: indexing, scatter, cat, pad and the like."""
