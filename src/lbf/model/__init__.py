"""The trained model: flat arrays, the calls that run them, and their file."""
