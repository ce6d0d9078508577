"""What a user can ask of a fit. `steadfit --help` reads this, so it imports nothing heavy."""
