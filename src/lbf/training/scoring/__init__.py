"""Training the judges, which score a fit."""
