"""Boxes, similarity transforms, landmark layouts and head pose, in plain NumPy."""
