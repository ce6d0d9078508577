"""The published methods, on standardised arrays."""
