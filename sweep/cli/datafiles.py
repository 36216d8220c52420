"""The options that choose groups of values from a data file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweep.cli.options import Typed, option, split
from sweep.model.errors import InputError

if TYPE_CHECKING:
    from sweep.io.groups import Groups

DataFile = Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A CSV, Excel, Parquet, SPSS or Stata file.")]
Value = Annotated[Typed, option("The file's column of values.", "COLUMN")]
Group = Annotated[Typed, option("The file's column of group labels.", "COLUMN")]
Labels = Annotated[list[str] | None, option("Which groups, and in what order. Default: all, sorted.", "A,B")]
Columns = Annotated[
    list[str] | None, option("A column for each group, in place of --value and --group. Default: all.", "A,B")
]
Sheet = Annotated[Typed, option("The sheet of a workbook.", "NAME")]
Decimal = Annotated[Typed, option("The decimal mark, where the file leaves it unclear.", ".|,")]


@dataclass(frozen=True)
class FileOptions:
    value: str | None
    group: str | None
    groups: list[str] | None
    columns: list[str] | None
    sheet: str | None
    decimal: str | None

    def check_unused(self) -> None:
        if given := [name for name, typed in vars(self).items() if typed]:
            raise InputError(f"--{given[0]} describes a data file, and none is given. Name the file, or leave it out.")

    def read(self, file: Path, count: int | None = None) -> "Groups":
        """`count` is the number of groups that the command needs, if that is fixed."""
        from sweep.io import groups

        # Where the option is given once for each group, a comma is part of the name.
        labels, columns = (
            list(one) if one and len(one) == count else split(one) for one in (self.groups, self.columns)
        )
        if self.value and self.group and not columns:
            return groups.from_labels(file, self.value, self.group, labels, self.sheet, self.decimal)
        if self.value or self.group or labels:
            raise InputError("give --value and --group together, or else --columns.")
        return groups.from_columns(file, columns, count, self.sheet, self.decimal)

    def read_pilot(self, file: Path) -> "Groups":
        """A pilot may be one column, which then serves both groups."""
        if self.value and not (self.group or self.columns):
            return replace(self, value=None, columns=[self.value]).read(file, 1)
        return self.read(file, 2 if self.groups or self.columns else None)
