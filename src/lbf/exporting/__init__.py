"""`lbf export`: the runtime and a model, as a C library or as a module for JavaScript."""
