"""One tensor of a safetensors file, as llama.cpp wants it."""

from dataclasses import dataclass
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf.utility import LocalTensor

from caveman_refactor.errors import UsageError

_ROWS_AT_ONCE = 4096  # as floats, a whole table of embeddings would take a gigabyte


@dataclass(frozen=True)
class Tensor:
    name: str
    stored: LocalTensor
    kind: Kind
    heads: int = 0  # if its rows are rotated by position

    @property
    def size(self) -> int:
        """The size in bytes, once converted."""
        return int(np.prod(gguf.quant_shape_to_byte_shape(self.stored.shape, self.kind)))

    def converted(self) -> Any:
        shape = self.stored.shape
        rows = self.stored.mmap_bytes().reshape(shape[0], -1)
        if self.heads:
            # llama.cpp rotates neighbouring rows, where the original rotates a head's two halves.
            rows = rows.reshape(self.heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
        pieces = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
        return np.concatenate([gguf.quantize(self._floats(piece), self.kind) for piece in pieces])

    def _floats(self, rows: Any) -> Any:
        if self.stored.dtype not in ("BF16", "F16", "F32"):
            raise UsageError(f"Weights of the type {self.stored.dtype} cannot be converted. Use a GGUF build instead.")
        return gguf.dequantize(rows, Kind[self.stored.dtype])
