"""Shapes that last from frame to frame."""
