"""The first paper's recipe: `hi-train hi --recipe paper`."""
