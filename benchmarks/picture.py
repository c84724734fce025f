"""Draw the README's terminal picture from a real run: the embedded model edits a copy of fixtures/shop."""

import os
import pty
import shlex
import subprocess
import termios
from contextlib import suppress
from html import escape
from pathlib import Path

from rich.console import Console
from rich.text import Text

from benchmarks.common import BIN, FIXTURES, REPOSITORY, scratch_copy, variables

ARGUMENTS = ["shop/money.py::split_evenly", "raise ValueError if parts is zero or negative", "--prove"]
_COLUMNS, _CHARACTER_WIDTH, _LINE_HEIGHT, _MARGIN = 104, 7.8, 17, 14
_PLAIN, _DIM, _COLOURS = "#d8dee4", "#8b949e", {1: "#ff7b72", 2: "#56d364", 3: "#e3b341", 6: "#76e3ea"}


def shown_by(argv: list[str], root: Path) -> str:
    """Standard output, as a terminal gets it. The progress on standard error leaves nothing on a screen."""
    screen, output = pty.openpty()
    termios.tcsetwinsize(output, (50, _COLUMNS))
    env = variables(CAVEMAN_LOCAL="default", CAVEMAN_TEMPERATURE=0, TERM="xterm", NO_COLOR="")
    with subprocess.Popen(argv, cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=output) as run:
        os.close(output)
        data = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(screen, 4096):
                data += chunk
    if run.returncode:
        raise SystemExit(data.decode())
    return data.decode().replace("\r\n", "\n")


def picture(text: str) -> str:
    rows, console = [], Console()
    for number, line in enumerate(Text.from_ansi(text.rstrip()).split(allow_blank=True), 1):
        spans = []
        for part, style, _ in line.render(console):
            colour = _COLOURS[style.color.number] if style and style.color else _DIM if style and style.dim else _PLAIN
            spans.append(f'<tspan fill="{colour}">{escape(part)}</tspan>')
        place = f'x="{_MARGIN}" y="{_MARGIN // 2 + number * _LINE_HEIGHT}"'
        rows.append(f'<text {place} xml:space="preserve">{"".join(spans)}</text>')
    size = (
        f'width="{round(_COLUMNS * _CHARACTER_WIDTH) + 2 * _MARGIN}" height="{len(rows) * _LINE_HEIGHT + 2 * _MARGIN}"'
    )
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="13">'
    return "\n".join([frame, f'<rect {size} rx="6" fill="#161b22"/>', *rows, "</svg>\n"])


if __name__ == "__main__":
    with scratch_copy(FIXTURES / "shop") as shop:
        shown = shown_by([str(BIN / "caveman-fix"), *ARGUMENTS], shop)
    print(shown)
    (REPOSITORY / "docs/prove.svg").write_text(picture(f"$ {shlex.join(['caveman-fix', *ARGUMENTS])}\n{shown}"))
