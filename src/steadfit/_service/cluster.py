"""Where joblib sends the work of a fit."""

from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config

from steadfit._errors import SteadfitError, refusal
from steadfit._notes import Mention

_SECONDS_TO_CONNECT = 10


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to the Dask cluster at `address`, or with none to threads.

    One fit would not repay the seconds that processes take to start.
    """
    if address is None:
        with parallel_config(backend="threading"):
            yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        parts = Mention("scheduler"), " needs Dask, which the dask extra installs."
        raise refusal(*parts, kind="missing package") from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise SteadfitError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield
