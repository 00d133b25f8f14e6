"""The commands that need a workstation, one module each."""
