"""What a fitted formula and the covariance of its constants imply."""
