"""Element-wise operations, such as add, exp and eq, and Python's operators for them."""
