"""CSV and Excel files as people save them."""

import csv
import gzip
from datetime import date, datetime, time
from decimal import Decimal

import duckdb
import openpyxl
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from dbsample.backends.files import load
from dbsample.errors import SourceError, UsageError
from dbsample.reading import Reading

CLEAN = "name,country,price,day\nZoë,NA,1234.5,2024-01-25\nAnn €,DE,,2024-02-03\nBo,FR,-0.25,2023-12-31\n"
NAMES = ["name", "country", "price", "day"]
ROWS = [
    ("Zoë", "NA", 1234.5, date(2024, 1, 25)),
    ("Ann €", "DE", None, date(2024, 2, 3)),
    ("Bo", "FR", -0.25, date(2023, 12, 31)),
]
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def loaded(*paths, **options):
    with duckdb.connect() as connection:
        load(connection, list(paths), Reading(**options), 'my "table"')
        assert connection.execute("SHOW TABLES").fetchall() == [('my "table"',)]
        result = connection.execute('FROM "my ""table"""')
        return [column[0] for column in result.description], result.fetchall()


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def dated(spelling):
    text = CLEAN
    for *_, day in ROWS:
        text = text.replace(day.isoformat(), day.strftime(spelling))
    return text


SAVED = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip cp1252": gzip.compress(CLEAN.encode("cp1252")),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "decimal commas": SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1 234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "title": "Prices, by day\n" + CLEAN,
    "padded title": "Prices,,,\nExported:,2024-03-01,,\n,,,\n" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\nBo", "\n\n  \n,,,\nBo") + "\n\n",
    "footer": CLEAN + "Source: our shop\n",
    "padded footer": CLEAN + ",,,\nSource: our shop,,,\n",
    "repeated header": CLEAN.replace("Bo", HEADER + "\nBo"),
    **{marker: CLEAN.replace(",,", f",{marker},") for marker in ("?", "NA", "#N/A", " ")},
    **{spelling: dated(spelling) for spelling in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y")},
}


@pytest.mark.parametrize("variant", SAVED)
def test_gives_the_rows_of_the_clean_file(save, variant):
    assert loaded(save(SAVED[variant])) == (NAMES, ROWS)


@pytest.mark.parametrize(
    ("content", "options", "first_row"),
    [
        ("a;b\nx;12.500\n", {"decimal": ","}, ("x", 12500)),
        ('a,b\nx,"1,234"\n', {"decimal": "."}, ("x", 1234)),
        ('a,b\nx,"1,2"\n', {"decimal": "."}, ("x", "1,2")),
        ("a;b\n1,5;1.2\n", {"decimal": ","}, (1.5, "1.2")),
        ("a,b\nx,01/02/2024\n", {"date_format": "%m/%d/%Y"}, ("x", date(2024, 1, 2))),
        ("a,b\n1,25/02/20 13:05\n", {"date_format": "%d/%m/%y"}, (1, datetime(2020, 2, 25, 13, 5))),
        ("a,b;c\nd,e;f\n", {"delimiter": ";"}, ("d,e", "f")),
        ("price\n1,5\n2,5\n", {"delimiter": ";"}, (1.5,)),
        ("0,1,2\n5,6,7\n", {"header": True}, (5, 6, 7)),
        ("a,x\na,y\nb,z\n", {"header": False}, ("a", "x")),
        ("a,b\ncm,kg\n1,2\n3,4\n", {"subheader": 1}, (1, 2)),
        ("size,weight\na,b\n1,2\n3,4\n", {"skip": 1}, (1, 2)),
        ("a,b\n1,2\n3,4\nTotal,6\n", {"footer": 1}, (1, 2)),
        ("a,b\n1,2\n3,4\nOur source,\n", {"footer": 1}, (1, 2)),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_option_that_settles_it(save, content, options, first_row):
    with pytest.raises(UsageError, match=next(iter(options))):
        loaded(save(content))
    assert loaded(save(content), **options)[1][0] == first_row


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("1,5;2,5\n3,5;4\n", {}, [(1.5, 2.5), (3.5, 4)]),
        ("a;b\n12.500;1,5\n", {}, [(12500, 1.5)]),
        ("a,b\n12.500,x\n", {}, [(12.5, "x")]),
        ("a,b\n01/02/2024,25/02/2024\n", {}, [(date(2024, 2, 1), date(2024, 2, 25))]),
        ("land,2019,2020\nx,5,6\n", {}, [("x", 5, 6)]),
        ("b,1.5\n?,?\na,2\n", {}, [("b", 1.5), (None, None), ("a", 2)]),
        ("a,b\n?,1\n x ,2\n", {}, [("?", 1), (" x ", 2)]),
        ("a,b,c,d,e\nF,yes,12E5,+4930,true\n", {"header": True}, [("F", "yes", "12E5", "+4930", "true")]),
        ("a,b\n-999,none\n1,x\n", {"missing": ["-999", "none"]}, [(None, None), (1, "x")]),
        ("a,b\n1.10,1.10\n", {"text": ["a"]}, [("1.10", 1.1)]),
        ("a,b\n20240125,7\n", {"date_format": "%Y%m%d"}, [(date(2024, 1, 25), 7)]),
        ("a,b\nЮля,1\n".encode("cp1251"), {"encoding": "cp1251"}, [("Юля", 1)]),
        ("a   b\n1  2\n", {"delimiter": " "}, [(1, 2)]),
        ('Title\na,b\n"x\ny",1\n"z\r\n",2\n', {}, [("x\ny", 1), ("z\r\n", 2)]),
        ('Title\na,b\n"x\r\ny",1\n"z\r",2\n', {}, [("x\r\ny", 1), ("z\r", 2)]),
        ("a,b\n", {}, []),
    ],
)
def test_values(save, content, options, rows):
    assert loaded(save(content), **options)[1] == rows


@pytest.mark.parametrize(
    ("late", "value"),
    [
        ("1.7", 1.7),
        ("007", "007"),
        ("x", "x"),
        ("é", "é"),
        ("NA", None),
        ("12345678901234567890123", Decimal("12345678901234567890123")),
        ("1234567890.123456789012", Decimal("1234567890.123456789012")),
    ],
)
def test_a_late_value_is_unchanged(save, late, value):
    _, rows = loaded(save("a,b\n" + "1,2\n" * 60_000 + f"1,{late}\n"))
    assert (len(rows), rows[-1]) == (60_001, (1, value))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("a,b\n1,2\n2,3\n3,4\n4,about 5\n", "'about 5'"),
        ("a,b\n1,2024-02-30\n", "'2024-02-30'"),
        ("a,b\n1,$5\n", "'$5'"),
        (BODY, "no header"),
        (SAVED["title"], "starts on line 2"),
        (SAVED["footer"], "line 5 starts a note"),
        (SAVED["cp1252"], "cp1252"),
    ],
)
def test_a_judgement_is_logged_once(save, caplog, content, said):
    loaded(save(content))
    assert [said in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        ("a,b\n" + "1,2\n" * 900 + "1,2,3\n", "line 902 has 3 fields, not 2"),
        ("a,b\n" + "1,2\n" * 900 + "1", "line 902 has 1 fields, not 2"),
        ("a,b\n" + "1,x\n" * 900 + '1,"x\n2,y\n', "line 902: a quoted value"),
        (b"a,b\n" + b"1,x\n" * 60_000 + b"1,\xe9\n", "set encoding"),
        (gzip.compress(b"a,b\n" + b"".join(b"%d,x\n" % i for i in range(60_000)))[:-999], "Cannot"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_an_error(save, content, said):
    with pytest.raises(SourceError, match=said):
        loaded(save(content))


def test_several_files_are_matched_by_name(save):
    first, second = save("a,b\n1,x\n", "it's [1]*.csv"), save("b,a\ny,2\n", "a=5.csv")
    decoy = save("a,c\n3,z\n", "it's 1.csv")
    assert loaded(first, second) == (["a", "b"], [(1, "x"), (2, "y")])
    assert loaded(first, save("b;a\ny;2.5\n"))[1] == [(1, "x"), (2.5, "y")]
    with pytest.raises(SourceError, match=r"it's 1\.csv does not have the same columns"):
        loaded(first, decoy)


def test_names_are_kept_and_made_distinct(save):
    assert loaded(save(',"q""r",c0,A,a\n1,2,3,4,5\n'))[0] == ["column1", 'q"r', "c0", "A", "a_5"]


def test_excel(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    rows = [("007", 1, 0.1234567890123, date(2024, 1, 2), "NA"), ("12", 2, 1e-12, date(2024, 1, 3), "DE")]
    for row in [["Report"], [], list("abcdef"), *([*row, time(3, 4)] for row in rows)]:
        book.active.append(row)
    other = book.create_sheet("Other")
    book.save(path)
    assert loaded(path) == (list("abcdef"), [(*row, "03:04:00") for row in rows])
    other.append(["x"])
    book.save(path)
    with pytest.raises(UsageError, match="Set sheet"):
        loaded(path)
    with pytest.raises(UsageError, match="Did you mean 'Other'"):
        loaded(path, sheet="othr")
    assert loaded(path, sheet="Other") == (["x"], [])


@pytest.mark.parametrize(
    "options",
    [
        *({"delimiter": ";;"}, {"decimal": ";"}, {"skip": -1}, {"header": 0}, {"encoding": "nope"}, {"missing": [1]}),
        *({"date_format": "dd/mm"}, {"date_format": "%d/%m/%Y"}, {"date_format": "%Q"}, {"sheet": "x"}),
    ],
)
def test_a_wrong_option_is_named(save, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        loaded(save(CLEAN), **options)


@seed(0)
@settings(max_examples=40, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(2**63), 2**63 - 1),
            st.none() | st.floats(allow_nan=False),
            st.none() | st.text(" ,;\t\"'\r\n\\#é7").map("x{}".format),
            st.none() | st.dates(),
        ),
        min_size=1,
    ),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_is_written_is_read_back(tmp_path_factory, rows, delimiter, encoding):
    path = tmp_path_factory.mktemp("round") / "trip.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([NAMES, *rows])
    assert loaded(path, decimal=".") == (NAMES, rows)
