"""Training the small cascades that fit the eyes and the mouth by themselves."""
