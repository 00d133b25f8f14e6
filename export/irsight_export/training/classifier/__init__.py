"""Training of chip and scene classifiers."""
