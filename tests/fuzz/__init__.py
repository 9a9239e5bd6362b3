"""A differential fuzzer: rewrite generated programs, and compare what they print."""
