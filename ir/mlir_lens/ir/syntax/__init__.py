"""Text to an immutable tree of statements, and the grammar of types and attributes."""
