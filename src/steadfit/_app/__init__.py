"""`steadfit app`: one screen over the service layer. It holds no statistics."""
