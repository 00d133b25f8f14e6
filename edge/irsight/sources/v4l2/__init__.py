"""A small Video4Linux2 reader: memory-mapped capture, with the kernel's timestamps and sequence numbers."""
