"""The checks of `irsight doctor`, and a bundle's self-test."""
