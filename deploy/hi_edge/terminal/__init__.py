"""A daemon's state, shown at the terminal."""
