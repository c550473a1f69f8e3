"""The text of a Parquet file: every string in every column, however nested."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from medschool.school.audit.overlap.folding import END_OF_RECORD, END_OF_STRING
from medschool.school.audit.overlap.pieces import BLOCK, Reading

_BYTES = pa.large_binary()
_MOST_ROWS = 2048
_TEXT = ("string", "large_string", "string_view", "binary", "large_binary", "binary_view")


def row_ranges(path: str, size: int, cores: int) -> list[tuple[int, int | None]]:
    """Of about `size` bytes. A row group is divided only as far as there are cores to share it,
    since each must decode the rows before its own."""
    try:
        with ParquetFile(path) as file:
            groups = [file.metadata.row_group(n) for n in range(file.num_row_groups)]
    except (pa.ArrowException, OSError, ValueError):
        return [(0, None)]  # reading it will say what is wrong
    cuts, rows, held = [0], 0, 0
    for group in groups:
        parts = min(group.total_byte_size // size, cores, 8)
        cuts += (rows + group.num_rows * part // parts for part in range(1, parts))
        rows, held = rows + group.num_rows, held + group.total_byte_size
        if held >= size:
            cuts, held = [*cuts, rows], 0
    return list(pairwise(sorted({*cuts, rows}))) or [(0, None)]


def read_parquet(reading: Reading) -> Iterator[bytes]:
    piece, reading.unit = reading.piece, "row"
    damaged = "is a damaged Parquet file. Copy or download it again"
    try:
        with ParquetFile(
            piece.path, buffer_size=BLOCK, pre_buffer=False, page_checksum_verification=True
        ) as file:
            sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
            end = sum(sizes) if piece.end is None else piece.end
            reading.units = end - piece.start
            for group, (first, last) in enumerate(pairwise(accumulate(sizes, initial=0))):
                left = min(last, end) - max(first, piece.start)
                try:
                    for rows in _batches(file, group, max(piece.start - first, 0), left):
                        yield _text(rows, reading)
                        left -= len(rows)
                except (pa.ArrowException, OSError, ValueError):
                    reading.fail(damaged)
                    yield END_OF_RECORD * left
    except (pa.ArrowException, OSError, ValueError):
        reading.fail(damaged)


def _batches(file: Any, group: int, skip: int, count: int) -> Iterator[Any]:
    if count <= 0:
        return
    facts = file.metadata.row_group(group)
    rows = min(max(BLOCK * facts.num_rows // max(facts.total_byte_size, 1), 1), _MOST_ROWS)
    for batch in file.iter_batches(rows, [group], use_threads=False):
        if skip < len(batch):
            yield (wanted := batch.slice(skip, count))
            if not (count := count - len(wanted)):
                return
        skip = max(skip - len(batch), 0)
    raise ValueError("rows are missing")


def _text(rows: Any, reading: Reading) -> bytes:
    leaves = [leaf for column in rows.columns for leaf in _leaves(column, reading)]
    if not leaves:
        reading.fail("has no column of text. If it holds token ids, decode them first")
        return b""
    ends = pa.scalar(END_OF_RECORD, _BYTES), pa.scalar(END_OF_STRING, _BYTES)
    joined = pc.binary_join_element_wise(*leaves, *ends)
    size = pc.sum(pc.binary_length(joined)).as_py()
    reading.size += size - len(rows) * (len(leaves) + 1)
    return bytes(memoryview(joined.buffers()[2])[:size])


def _leaves(array: Any, reading: Reading) -> Iterator[Any]:
    """Arrays of bytes with a value for each of `array`'s, in which a list's strings are joined."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        yield from _leaves(array.storage, reading)
    elif pa.types.is_dictionary(kind):
        yield from _leaves(array.dictionary_decode(), reading)
    elif pa.types.is_struct(kind):
        for child in array.flatten():
            yield from _leaves(child, reading)
    elif pa.types.is_map(kind):
        entries = pa.large_list(pa.struct([kind.key_field, kind.item_field]))
        yield from _leaves(array.cast(pa.list_(entries.value_type)), reading)
    elif hasattr(kind, "value_type"):  # any kind of list
        lengths = pc.list_value_length(array).fill_null(0).cast(pa.int64())
        offsets = pa.concat_arrays([pa.array([0], pa.int64()), pc.cumulative_sum(lengths)])
        for leaf in _leaves(array.flatten(), reading):
            lists = pa.LargeListArray.from_arrays(offsets, leaf)
            yield pc.binary_join(lists, pa.scalar(END_OF_STRING, _BYTES))
    elif str(kind) in _TEXT:
        values = array.cast(_BYTES).fill_null(b"")
        try:
            values.cast(pa.large_string())
        except pa.ArrowInvalid:
            reading.fail("has a column that is not UTF-8 text. Convert it, or leave it out")
            mended = [value.decode(errors="replace").encode() for value in values.to_pylist()]
            values = pa.array(mended, _BYTES)
        yield values
