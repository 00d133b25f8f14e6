"""The measurements and reports of `irsight profile`."""
