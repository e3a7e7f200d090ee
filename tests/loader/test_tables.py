"""A table as a spreadsheet saves it gives the clean rows, or a message that names the cause."""

import pytest

from hornwork import DefectsError
from hornwork.handlers.tables import parse_table

CLEAN = 'id,text\n007,"a, b"\n2,c\n'
EXPECTED = [{"id": "007", "text": "a, b"}, {"id": "2", "text": "c"}]
VARIANTS = {
    "clean.csv": CLEAN,
    "bom-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons.csv": 'id;text\n007;a, b\n2;"c"\n',
    "sep-line.csv": "sep=;\nid;text\n007;a, b\n2;c\n",
    "empty-rows.csv": '\nid,text,\n007,"a, b",\n,,\n\n2,c,\n',
    "title.csv": "Invoices, 2026\n,\n" + CLEAN,
    "case.csv": CLEAN.replace("id", " ID "),
    "tabs.tsv": "id\ttext\n007\ta, b\n2\tc",
    "lines.jsonl": '{"id": "007", "text": "a, b"}\n\n{"id": "2", "text": "c"}\n',
    "array.json": '[{"id": "007", "text": "a, b"}, {"id": "2", "text": "c"}]',
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_rows(name):
    assert [row.values for row in parse_table(name, VARIANTS[name].encode(), ["id"])] == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "columns", "expected"),
    [
        ("t.csv", "Invoices\n" + CLEAN, [], "t.csv:2: .* remove titles"),
        ("t.csv", "Invoices\nid;text\n1;a\n", [], "t.csv:1: .* Remove the title"),
        ("t.csv", "Invoices\nid\ttext\n1\ta\n", [], "t.csv:1: .* Remove the title"),
        ("t.csv", CLEAN + "3,d,e\n", [], "t.csv:4: this row has 3 cells"),
        ("t.csv", CLEAN + "Exported today\n", ["id"], "t.csv:4: this row has 1 cell"),
        ("t.csv", CLEAN + '3,"open\n4,e\n', ["id"], "t.csv:4: invalid CSV"),
        ("t.csv", "id,id\n1,2\n", [], "2 columns are named 'id'"),
        ("t.csv", CLEAN, ["number"], "the columns are 'id', 'text'"),
        ("t.jsonl", '{"id": 1}\n{"id": NaN}\n', [], "t.jsonl:2: .* not a finite number"),
        ("t.jsonl", "[1]\n", [], "row 1 must be a JSON object"),
        ("t.json", '{"id": 1}', [], "must be an array of objects"),
    ],
)
def test_a_malformed_table_is_reported_with_its_line(name, text, columns, expected):
    with pytest.raises(DefectsError, match=expected):
        parse_table(name, text.encode(), columns)


def test_a_single_column_is_not_split_at_punctuation():
    rows = parse_table("t.csv", b"text\na; b\nc; d\n", [])
    assert [row.values for row in rows] == [{"text": "a; b"}, {"text": "c; d"}]


@pytest.mark.parametrize(
    ("last_row", "reason"),
    [
        ("Total,,60.50", "starts with 'Total'"),
        ("GRAND TOTAL:,-,61", "no other text"),
        ("Total (EUR),all,$60.50", "amount is the sum"),
        (',Gesamt,"60,50"', "alone has no id"),
        ("Summe,,60.5", "amount is the sum"),
    ],
)
def test_a_trailing_total_row_is_an_error_that_gives_its_reason(last_row, reason):
    text = f"id,name,amount\na,x,10\nb,y,20.50\nc,z,30\n{last_row}\n,,\n"
    with pytest.raises(DefectsError, match=f"rows.csv:5: .* seems to be a total: .*{reason}"):
        parse_table("rows.csv", text.encode(), ["id"])


@pytest.mark.parametrize(
    "rows",
    [
        "1,x,5\n2,y,6\n3,,7",
        "a,x,1\nb,y,2\nc,z,3\nd,w,6",
        "Shell,oil,1\nTotal,oil,2",
        "Alien,1979,8\nTotal Recall,1990,7",
        "Total,,3\na,x,1",
    ],
)
def test_a_row_that_only_resembles_a_total_is_an_item(rows):
    assert len(parse_table("rows.csv", f"id,name,amount\n{rows}".encode(), [])) > rows.count("\n")
