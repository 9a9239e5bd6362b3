"""Questions about a program that checks and transforms share."""
