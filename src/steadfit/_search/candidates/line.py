"""A straight line: the student, with plain columns only."""

from steadfit._search.candidates.student import Student


class Line(Student):
    straight = True
    # The student's curves have paid for themselves already, so a line must be the better to win.
    usual_margin = 0.0
