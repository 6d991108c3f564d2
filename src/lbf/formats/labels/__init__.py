"""The annotation formats, a module to each, and how one is recognised and written."""
