"""The second paper's recipe: `hi-train faults --recipe paper`."""
