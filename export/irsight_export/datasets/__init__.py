"""Labelled data sets, read in the formats that labelling tools export."""
