"""Draw the README's pictures from real runs, each in a copy of fixtures/shop. Name the scenes to draw.

`prove` is for the embedded model, with CAVEMAN_LOCAL=default. `fix` and `findings` need an endpoint, set as usual.
"""

import os
import pty
import shlex
import subprocess
import sys
import termios
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path

from rich.console import Console
from rich.text import Text

from benchmarks.common import BIN, FIXTURES, REPOSITORY, scratch_copy, variables


@dataclass(frozen=True)
class Scene:
    command: str
    saves: tuple[tuple[str, str, str], ...] = ()  # before it: each a file, a text in it, and what takes its place
    exit_code: int = 0


SCENES = {
    "prove": Scene("caveman-fix shop/money.py::split_evenly 'raise ValueError if parts is zero or negative' --prove"),
    "fix": Scene("caveman fix", (("shop/money.py", "percent + 50", "percent"),)),
    "check": Scene(
        "caveman check", (("shop/money.py", "percent + 50", "percent"), ("tests/test_money.py", "== 29", ">= 28")), 1
    ),
    "findings": Scene("caveman batch --finder 'ruff check --select EM102,RET504'"),
    "rename": Scene("caveman rename shop/money.py::parse_cents to_cents"),
}
_COLUMNS, _CHARACTER_WIDTH, _LINE_HEIGHT, _MARGIN = 104, 7.8, 17, 14
_AUTHOR = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
_PLAIN, _DIM, _COLOURS = "#d8dee4", "#8b949e", {1: "#ff7b72", 2: "#56d364", 3: "#e3b341", 6: "#76e3ea"}


def shown_by(scene: Scene, root: Path) -> str:
    """Standard output, as a terminal gets it. The progress on standard error leaves nothing on a screen."""
    for words in (["init", "-q"], ["add", "-A"], [*_AUTHOR, "commit", "-qm", "start"]):
        subprocess.run(["git", *words], cwd=root, check=True)
    for path, old, new in scene.saves:
        (root / path).write_text((root / path).read_text().replace(old, new))
    program, *arguments = shlex.split(scene.command)
    screen, output = pty.openpty()
    termios.tcsetwinsize(output, (50, _COLUMNS))
    endpoint = {name: value for name, value in os.environ.items() if name.startswith("CAVEMAN_")}
    env = variables(**endpoint, CAVEMAN_TEMPERATURE=0, TERM="xterm", NO_COLOR="")
    with subprocess.Popen(
        [BIN / program, *arguments], cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=output
    ) as run:
        os.close(output)
        data = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(screen, 4096):
                data += chunk
    if run.returncode != scene.exit_code:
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
    for name in sys.argv[1:]:
        with scratch_copy(FIXTURES / "shop") as shop:
            shown = shown_by(SCENES[name], shop)
        print(shown)
        (REPOSITORY / f"docs/{name}.svg").write_text(picture(f"$ {SCENES[name].command}\n{shown}"))
