"""Operations that combine or compare the elements along an axis: sums, scans, sorts and counts."""
