"""The runtime's steps one at a time, over NumPy arrays of many items, as training needs them."""
