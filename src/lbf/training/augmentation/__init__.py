"""Augmentation: new images of the labelled objects, whose labels follow their pixels."""
