"""Models and images as the compiled runtime takes them, and the memory for its calls."""
