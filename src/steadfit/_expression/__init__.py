"""Expression trees: their operators, their values and their algebra."""
