"""`steadfit app`: a local page over the service layer. It holds no statistics."""
