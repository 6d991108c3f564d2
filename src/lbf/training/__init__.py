"""Training. `train` runs the steps, and each folder does one job."""
