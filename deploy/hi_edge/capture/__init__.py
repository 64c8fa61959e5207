"""The card that the config describes: opening it, and capturing or recording from it."""
