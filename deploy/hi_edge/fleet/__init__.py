"""`hi-edge watch`: every node and point on a broker."""
