"""Learning local binary features, and the regression on them. Every kind of stage uses these."""
