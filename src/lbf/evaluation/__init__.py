"""Errors of a model on labelled data, and checks of the data itself."""
