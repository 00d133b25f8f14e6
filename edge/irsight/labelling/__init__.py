"""From a source to a data set: diverse frames with proposed boxes, or chips to sort."""
