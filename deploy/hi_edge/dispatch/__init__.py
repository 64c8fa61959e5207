"""Loading the outputs that are on, and handing them the outcomes."""
