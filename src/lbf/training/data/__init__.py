"""Sources of samples: what a data set says, and its objects and backgrounds held in memory."""
