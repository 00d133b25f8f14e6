"""Training of a site recogniser, which corrects an existing finder from a few labelled detections."""
