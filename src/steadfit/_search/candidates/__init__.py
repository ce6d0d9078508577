"""The kinds of formula that compete. A new one is a subclass of `Candidate`, listed here."""

from steadfit._search.candidates.base import Candidate
from steadfit._search.candidates.borrowed import Borrowed
from steadfit._search.candidates.collinear_line import CollinearLine
from steadfit._search.candidates.direct_sum import DirectSum
from steadfit._search.candidates.forms import NamedCurveCandidate
from steadfit._search.candidates.laws import DimensionalLaw, PowerLaw, SearchedLaw
from steadfit._search.candidates.response_surface import ResponseSurface
from steadfit._search.candidates.student import Line, Student
from steadfit._search.candidates.trend_and_season import TrendAndSeason

# From the simplest, which wins an exact tie.
CANDIDATES: tuple[type[Candidate], ...] = (
    TrendAndSeason,
    DimensionalLaw,
    NamedCurveCandidate,
    Line,
    PowerLaw,
    ResponseSurface,
    Borrowed,
    Student,
    DirectSum,
    CollinearLine,
    SearchedLaw,
)
