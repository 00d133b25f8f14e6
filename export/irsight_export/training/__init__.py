"""From labelled data to the stages of a model."""
