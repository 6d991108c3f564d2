"""Landmarks drawn on pictures."""
