"""Tensor Explorer: see what tensor operations do to shapes, strides and storage."""
