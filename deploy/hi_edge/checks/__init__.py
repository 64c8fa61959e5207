"""`hi-edge check`: trying out everything that the daemon depends on."""
