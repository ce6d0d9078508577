"""The kinds of formula that compete. A new one is a subclass of `Candidate`, listed here."""

from steadfit._search.candidates.base import Candidate
from steadfit._search.candidates.collinear_line import CollinearLine
from steadfit._search.candidates.forms import NamedCurveCandidate
from steadfit._search.candidates.laws import PowerLaw, SearchedLaw
from steadfit._search.candidates.line import Line
from steadfit._search.candidates.mean import Mean
from steadfit._search.candidates.student import DirectStudent, Student
from steadfit._search.candidates.trend_and_season import TrendAndSeason

# From the simplest: of those that predict about equally well, the first wins.
CANDIDATES: tuple[type[Candidate], ...] = (
    Mean,
    TrendAndSeason,
    NamedCurveCandidate,
    Line,
    PowerLaw,
    Student,
    DirectStudent,
    CollinearLine,
    SearchedLaw,
)
