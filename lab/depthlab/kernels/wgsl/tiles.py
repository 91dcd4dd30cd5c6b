"""How the matrix products are cut up. All counts of rows, columns and depth are in 4 x 4 blocks."""

from itertools import product
from typing import NamedTuple


class Tile(NamedTuple):
    """One workgroup's share of a product."""

    down: int  # threads
    across: int
    thread_rows: int = 1  # the blocks that each thread keeps in registers
    thread_columns: int = 1
    depth: int = 0  # staged in workgroup memory at a time; 0 loads straight from the buffers
    splits: int = 1  # threads that share each block, and divide the staged depth

    @property
    def rows(self) -> int:
        return self.down * self.thread_rows

    @property
    def columns(self) -> int:
        return self.across * self.thread_columns

    @property
    def threads(self) -> int:
        return self.down * self.across * self.splits

    @property
    def blocks(self) -> list[tuple[int, int]]:
        return list(product(range(self.thread_rows), range(self.thread_columns)))


class Tiling(NamedTuple):
    batch: Tile  # forward and backward: [example, unit]
    weights: Tile  # update: [output, input]


TILINGS = {
    # A batch has few rows, so its products get their threads by splitting the depth: at batch 64,
    # a layer of 2,000 units is 126 workgroups of 256 threads. Loads are 128 to 256 bytes in a row.
    "gpu": Tiling(
        batch=Tile(down=8, across=8, depth=16, splits=4),
        weights=Tile(down=8, across=16, depth=8),
    ),
    # A software adapter has no fast memory and pays for every load, but has registers to spare.
    "software": Tiling(
        batch=Tile(down=4, across=1, thread_rows=4, thread_columns=4),
        weights=Tile(down=1, across=4, thread_rows=4, thread_columns=4),
    ),
}
