"""Automatic labelling of frames with a large pretrained detector, for `irsight dataset --teacher`."""
