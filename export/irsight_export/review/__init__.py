"""A page on which the user marks a model's detections, to produce training chips for a site recogniser."""
