"""Training the detector, which proposes places."""
