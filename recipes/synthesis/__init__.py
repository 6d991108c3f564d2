"""Labelled faces and backgrounds for `face68_open.py`, made from plain portraits."""
