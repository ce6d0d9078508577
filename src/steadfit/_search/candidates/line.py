"""A straight line: the student, with plain columns only."""

from steadfit._search.candidates.student import Student


class Line(Student):
    straight = True
