"""Which rows train and which are held out, and scores on the held-out ones."""
