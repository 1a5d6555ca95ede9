"""What every result can do."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from wgr.io.output import open_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(ABC):
    """The answer to one call. It writes no file until it is asked to."""

    @abstractmethod
    def plot(self) -> "Figure":
        """The result's main figure."""

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write this result's files into an existing folder."""

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the files that the matching command would; they appear whole or not at all."""
        with open_output(Path(folder), type(self).__name__.lower(), overwrite=overwrite) as output:
            self.write(output.staging)
