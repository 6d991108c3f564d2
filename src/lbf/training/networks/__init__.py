"""Training the two networks that find objects in any pose."""
