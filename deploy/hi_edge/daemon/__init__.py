"""The daemon: its start, its loop, and what it says of itself."""
