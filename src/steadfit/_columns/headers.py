"""What the words of a column's name say of its part in a study."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Individuals, who are a sample of many more like them.
SUBJECTS = _set(
    "subject subj patient participant person individual volunteer respondent donor proband "
    "child infant pupil student athlete player runner worker employee customer client user "
    "household family litter animal mouse rat chick bird fish cow calf pig sheep horse dog monkey "
    "tree specimen pid usubjid subjid patientid subjectid userid"
)
# Things that may be subjects, where there are enough of them.
UNITS = _set("id sample run plant well cage")
# What may stand beside one of those, as in "patient no".
IDENTIFIERS = _set("no nr num number code name identifier label tag key")
# Things that are chosen, or met again, so that the effect of each is wanted.
LEVELS = _set(
    "treatment treat trt condition arm group drug compound dose diet therapy regimen method "
    "variety cultivar genotype strain species breed line hybrid fertiliser fertilizer catalyst "
    "formulation recipe material alloy product brand make model manufacturer type kind class "
    "category grade level site location station store shop region district county city state "
    "country visit session hour day week month year age"
)
TIMES = _set("time date age second minute hour day week month year")
YEARS = _set("year yr jahr année año anno")
# A date with one of these describes a row's subject, and not when the row was measured.
ORIGINS = _set("birth birthday birthdate born dob built founded model vintage expiry")


def words_of(name: str) -> frozenset[str]:
    """The words of a column's name in lower case: `PatientID` gives patient and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return frozenset(re.findall(r"[^\W\d_]+", spaced.casefold()))


def names_a_time(name: str) -> bool:
    """Whether a column's name says that it holds times: `Time (h)`, but not `dose per day`."""
    quantity = re.split(r"[(\[/]|[ _]per[ _]", name)[0]
    return any(word.removesuffix("s") in TIMES for word in words_of(quantity))
