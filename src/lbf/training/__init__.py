"""One module for each step of training, under `train`."""
