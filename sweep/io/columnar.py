"""Formats that name and type their columns: Parquet, and the files of SPSS, Stata and SAS.

Such files often have hundreds of columns, so only those that the user has named are read.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sweep.io.sheet import Sheet, check_size, check_unpacked


def _chosen(path: Path, header: list[str], names: Sequence[str], rows: int) -> list[str]:
    """The columns that these names stand for, or with no names, all."""
    empty = Sheet.of(str(path), (), header=header)
    chosen = [header[i] for i in sorted(set(map(empty.find, names)))] or header
    check_size(path, rows, rows * len(chosen))
    return chosen


def _sheet(path: Path, columns: Mapping[str, Any], value_labels: Any) -> Sheet:
    rows = enumerate(zip(*columns.values(), strict=True), 1)
    return Sheet.of(str(path), rows, header=list(columns), typed=True, value_labels=value_labels)


def read_parquet(path: Path, content: bytes, names: Sequence[str]) -> Sheet:
    import pyarrow
    from pyarrow import parquet

    file = parquet.ParquetFile(pyarrow.BufferReader(content))
    facts, header = file.metadata, [name for name in file.schema_arrow.names if not name.startswith("__index_")]
    check_unpacked(path, sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups)))
    return _sheet(path, file.read(_chosen(path, header, names, facts.num_rows)).to_pydict(), {})


def read_statistical(reader: str, path: Path, names: Sequence[str]) -> Sheet:
    """`reader` names the function of pyreadstat. It leaves out the values that the file declares missing."""
    import pyreadstat

    read = getattr(pyreadstat, reader)
    _, facts = read(path, metadataonly=True, output_format="dict")
    chosen = _chosen(path, facts.column_names, names, facts.number_rows or 0)
    columns, facts = read(path, usecols=chosen, output_format="dict")
    return _sheet(path, columns, facts.variable_value_labels)
