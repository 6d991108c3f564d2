"""All of inference, as Python that Numba compiles. It allocates nothing, and calls no library."""
