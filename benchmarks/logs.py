"""A long benchmark logs each record at once, so that a run can be cut short, or split and summed up later."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from benchmarks.common import CACHE

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")


def add_log_options(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument("--log", type=Path, default=CACHE / f"{name}.jsonl", help="gets a line for each record")
    parser.add_argument("--report", type=Path, nargs="+", metavar="LOG", help="only print the table of earlier runs")


def read_logs(logs: Sequence[Path], kind: Callable[..., Record]) -> list[Record]:
    return [kind(**json.loads(line)) for log in logs for line in log.read_text().splitlines()]


def logged(records: Iterable[Record], log: Path, progress: Callable[[Record], str]) -> list[Record]:
    log.parent.mkdir(parents=True, exist_ok=True)
    done = []
    with log.open("w") as file:
        for record in records:
            done.append(record)
            print(json.dumps(asdict(record)), file=file, flush=True)
            print(progress(record), file=sys.stderr)
    return done
