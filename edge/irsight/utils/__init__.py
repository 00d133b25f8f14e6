"""File, text, URL and thread helpers that know nothing of thermal images."""
