"""What is said of a source beside the user's table, and rows that stand in for a saved model."""
