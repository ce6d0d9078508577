import pytest

from steadfit import read_table


@pytest.fixture
def read(tmp_path):
    def written_and_read(content, name="table.csv", **hints):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **hints)

    return written_and_read
