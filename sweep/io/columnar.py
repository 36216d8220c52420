"""Formats that name and type their columns: Parquet, and the files of SPSS, Stata and SAS."""

from pathlib import Path
from typing import Any

from sweep.io.sheet import Sheet, check_size, check_unpacked


def _sheet(path: Path, columns: list[tuple[str, Any]], value_labels: Any) -> list[Sheet]:
    rows = enumerate(zip(*(values for _, values in columns), strict=True), 1)
    return [Sheet.of(str(path), rows, header=[name for name, _ in columns], typed=True, value_labels=value_labels)]


def read_parquet(path: Path, content: bytes) -> list[Sheet]:
    import pyarrow
    from pyarrow import parquet

    file = parquet.ParquetFile(pyarrow.BufferReader(content))
    facts = file.metadata
    check_size(path, facts.num_rows, facts.num_rows * facts.num_columns)
    check_unpacked(path, sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups)))
    table = file.read()
    columns = zip(table.column_names, table.columns, strict=True)
    return _sheet(path, [(name, cells.to_pylist()) for name, cells in columns if not name.startswith("__index_")], {})


def read_statistical(reader: str, path: Path, content: bytes) -> list[Sheet]:
    """`reader` names the function of pyreadstat. It leaves out the values that the file declares missing."""
    import pyreadstat

    read = getattr(pyreadstat, reader)
    _, facts = read(path, metadataonly=True, output_format="dict")
    check_size(path, facts.number_rows or 0, (facts.number_rows or 0) * facts.number_columns)
    columns, facts = read(path, output_format="dict")
    return _sheet(path, list(columns.items()), facts.variable_value_labels)
