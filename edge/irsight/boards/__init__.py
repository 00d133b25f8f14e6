"""Static board profiles, and the sensors of the running machine."""
