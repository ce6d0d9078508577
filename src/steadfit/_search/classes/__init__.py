"""The default method for three or more classes, whose log odds share their terms.

A row's target is the place of its class. Where the rest of the search takes one held-out prediction
for each row, it gets the chance that was given to the row's own class.
"""
