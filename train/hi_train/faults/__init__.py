"""The default recipe of `hi-train faults`."""
