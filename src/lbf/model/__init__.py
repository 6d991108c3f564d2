"""The public model and its results: a thin binding of the parameters to the runtime."""
