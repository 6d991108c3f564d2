"""From Python to the compiled runtime: its machine code, and models and images as it takes them."""
