"""Operations that combine many elements: reductions, sorts, products and linear algebra."""
