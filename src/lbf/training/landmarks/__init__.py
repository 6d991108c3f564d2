"""Training the cascade that moves the landmarks."""
