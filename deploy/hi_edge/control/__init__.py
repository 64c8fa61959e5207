"""Commands and bundle changes: asking for them from any process, and carrying them out."""
