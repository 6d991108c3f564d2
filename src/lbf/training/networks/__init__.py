"""Training the two networks that find objects in any pose, where there are thousands to learn from."""
