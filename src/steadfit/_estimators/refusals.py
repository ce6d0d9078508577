"""Other libraries' refusals of bad input, as our own."""

from collections.abc import Iterator
from contextlib import contextmanager

from sklearn import exceptions

from steadfit._columns.cells import WrongTypeError
from steadfit._errors import SteadfitError


class NotFittedError(SteadfitError, exceptions.NotFittedError):
    """A model was used before `fit`. It can be caught as our error or as scikit-learn's."""


@contextmanager
def refusing(preface: str = "") -> Iterator[None]:
    """Raise another library's ValueError or TypeError as a `SteadfitError`, after `preface`.

    The error keeps its words and its type, which scikit-learn's checks look for.
    """
    try:
        yield
    except SteadfitError:
        raise
    except exceptions.NotFittedError as error:
        raise NotFittedError(str(error)) from error
    except TypeError as error:
        raise WrongTypeError(f"{preface}{error}") from error
    except ValueError as error:
        raise SteadfitError(f"{preface}{error}") from error
