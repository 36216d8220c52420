"""Workbooks, written by other libraries than those that read them."""

import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text

from sweep import InputError
from sweep.io import groups

ROWS = [["old", "new"], [1.234, 2.5], [7.125, -9.0], [3.0, 4.0], [1e-7, 6.0]]


def xlsx(rows, hidden=None, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if hidden:
        book.active.row_dimensions[hidden].hidden = True
    edit(book.active)
    book.save("d.xlsx")
    return Path("d.xlsx")


def xls(rows, hidden=None):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    for i, row in enumerate(rows):
        sheet.row(i).hidden = i + 1 == hidden
        for j, value in enumerate(row):
            sheet.write(i, j, value)
    book.save("d.xls")
    return Path("d.xls")


def ods(rows, hidden=None):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="data")
    for i, row in enumerate(rows):
        sheet.addElement(line := table.TableRow(visibility="filter" if i + 1 == hidden else "visible"))
        for value in row:
            if isinstance(value, str) and value[0] != "=":
                line.addElement(cell := table.TableCell(valuetype="string"))
                cell.addElement(text.P(text=value))
            else:
                formula = {"formula": "of:" + value, "value": 2} if isinstance(value, str) else {"value": value}
                line.addElement(table.TableCell(valuetype="float", **formula))
    book.spreadsheet.addElement(sheet)
    book.save("d.ods")
    return Path("d.ods")


def with_results(path, result):
    """Gives each formula a saved result, which openpyxl cannot."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile("saved.xlsx", "w") as target:
        for name in source.namelist():
            content = source.read(name).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
            target.writestr(name, content.replace(b"<v/>", b"<v>%g</v>" % result))
    return Path("saved.xlsx")


def read(path):
    return [values.tolist() for values in groups.from_columns(path, (), 2, None, None).values.values()]


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_values_hidden_rows_and_sums(write):
    columns = [list(column) for column in zip(*ROWS[1:], strict=True)]
    assert read(write(ROWS)) == columns
    with pytest.raises(InputError, match=r"row 3: .*cell A3.* hidden row"):
        read(write(ROWS, hidden=3))
    with pytest.raises(InputError, match="row 6: it holds the sum"):
        read(write([*ROWS, [sum(column) for column in columns]]))


def test_formulas():
    assert read(with_results(xlsx([*ROWS, ["=SUM(Raw!A2:A9)", "=AVERAGE(C6:F6)"]]), 2))[1][-1] == 2
    assert read(ods([*ROWS, ["=SUM([$Raw.A2:.A9])", 1]]))[0][-1] == 2
    for path in (with_results(xlsx([*ROWS, [8, "=AVERAGE(B$2:B5)"]]), 2), ods([*ROWS, [8, "=AVERAGE([.B2:.B5])"]])):
        with pytest.raises(InputError, match=r"cell B6.* summarises its column"):
            read(path)
    with pytest.raises(InputError, match="no saved result"):  # As XlsxWriter saves a formula.
        read(with_results(xlsx([*ROWS, ["=57/4", 1]]), 0))


def test_errors_and_truth_values_are_not_numbers():
    for value in ("#DIV/0!", True):
        with pytest.raises(InputError, match=r"cell B6.* is not a number"):
            read(xlsx([*ROWS, [1, value]]))


def test_a_merged_label_belongs_to_all_its_rows():
    rows = [["arm", "score"], ["a", 1], [None, 5], ["b", 2], ["b", 9]]
    found = groups.from_labels(
        xlsx(rows, edit=lambda sheet: sheet.merge_cells("A2:A3")), "score", "arm", (), None, None
    )
    assert found.values["a"].tolist() == [1, 5]


def test_a_far_cell_is_refused_before_the_sheet_is_laid_out():
    with pytest.raises(InputError, match="past the limit"):
        read(xlsx(ROWS, edit=lambda sheet: sheet.cell(1_000_000, 16_000, 1)))


def test_only_the_named_sheet_is_read():
    book = openpyxl.Workbook()
    book.active["XFD1000000"] = 1
    for title, first in (("Week 1", 1.5), ("Week 2", 2.5)):
        sheet = book.create_sheet(title)
        for row in (["score"], [first], [7]):
            sheet.append(row)
    book.save("d.xlsx")
    assert groups.from_rows(Path("d.xlsx"), "score", {}, "week 2", None).tolist() == [2.5, 7]
    with pytest.raises(InputError, match=r"unknown sheet 'weeks 1'\. Did you mean Week 1"):
        groups.from_rows(Path("d.xlsx"), "score", {}, "weeks 1", None)
