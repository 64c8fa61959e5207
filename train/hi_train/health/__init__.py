"""The default recipe of `hi-train hi`."""
