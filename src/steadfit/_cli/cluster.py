"""Where joblib sends the command's work."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from joblib import parallel_config

from steadfit._errors import SteadfitError

_SECONDS_TO_CONNECT = 10


def on_threads() -> AbstractContextManager[object]:
    """A command makes one fit, which would not repay the seconds that processes take to start."""
    return parallel_config(backend="threading")


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """With no address, the work stays on this machine."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise SteadfitError("--scheduler needs Dask, which the dask extra installs.") from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise SteadfitError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield
