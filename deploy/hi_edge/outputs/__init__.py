"""What every output shares: its interface, its queue, what it is given, and its thread."""
