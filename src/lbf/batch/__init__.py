"""Many photos, on all cores or on a cluster."""
