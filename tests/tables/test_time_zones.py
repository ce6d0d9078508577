import pytest

from steadfit import SteadfitError, read_table


def read(cells, folder, **hints):
    (folder / "t.csv").write_text("at,y\n" + "".join(f"{c},{n}\n" for n, c in enumerate(cells)))
    return read_table(folder / "t.csv", **hints)


def test_one_instant_is_one_number_in_any_zone(tmp_path):
    cells = ["2023-07-02T12:00Z", "2023-07-02 14:00:00+02:00", "2023-07-02 06:30 -0530"]
    cells += ["2023-07-02 15:00:00+03", "2 Jul 2023 2:00 pm UTC+2", "03/07/2023 01:00 +13:00"]
    table = read(cells, tmp_path, day_first=True)
    assert list(table.frame["at"]) == [2023.5] * 6
    assert "The dates in 'at' are counted in UTC." in table.notes


def test_a_date_with_no_zone_among_others_is_named(tmp_path):
    table = read(["2023-01-02 12:00Z", "2023-07-02 12:00", "2023-09-02 12:00Z"], tmp_path)
    assert any("no time zone" in note and "row 3" in note for note in table.notes)


def test_one_named_zone_is_kept_and_two_are_refused(tmp_path):
    cells = ["2023-07-02 12:00 CEST", "2023-08-02 12:00 CEST", "2023-09-02 12:00 CEST"]
    assert read(cells, tmp_path).frame["at"].iloc[0] == 2023.5
    with pytest.raises(SteadfitError, match=r"row 2 .* same time zone"):
        read([*cells, "2023-12-02 12:00 CET"], tmp_path)
