"""The step before a fit that reads how the table was made: its subjects, time and slips."""
