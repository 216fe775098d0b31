"""Runs clang-tidy on each source file whose inputs have changed since it last passed.

usage: tidy.py CLANG_TIDY BUILD_FOLDER FILE...

The cache holds one empty file for each pass. Its keys leave out where the checkout is, so clones share it.
Nearly all of the time goes to the libraries' headers, so files are checked several to a unit. A unit that fails is
halved until the fault lies in one file, and only that is reported.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "calibscope" / "tidy"
BATCH_SIZE = 10


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@cache
def fingerprint(build: Path, name: str) -> str:
    path = (build / name).resolve()
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def includes_by_source(build: Path) -> dict[Path, list[str]]:
    """What the compiler read for each source file, as Ninja recorded it."""
    includes = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        if files := [line.strip() for line in record.splitlines() if line.startswith(" ")]:
            includes[(build / files[0]).resolve()] = files
    return includes


def local_names(source: Path) -> set[str]:
    """Roughly, what it declares outside any class or function, and so cannot share a unit with a twin of."""
    declaration = r"^(?:(?:class|struct|enum|using) (\w+)|\w[^\n(={]*?(?<![:\w])(\w+)(?:\(| =|\{))"
    return {kind or other for kind, other in re.findall(declaration, source.read_text(), re.MULTILINE)}


def batches(sources: list[Path], flags: dict[Path, list[str]]) -> list[list[Path]]:
    found: list[tuple[list[Path], set[str]]] = []
    for source in sorted(sources):
        # Highway includes such a file again, and Qt's generated code is for one file.
        alone = re.search(r'HWY_TARGET_INCLUDE|\.moc"', source.read_text())
        names = local_names(source) | {"" if alone else str(source)}
        for batch, taken in [] if alone else found:
            fits = len(batch) < BATCH_SIZE and flags[batch[0]] == flags[source]
            if fits and "" not in taken and taken.isdisjoint(names):
                batch.append(source)
                taken |= names
                break
        else:
            found.append(([source], names))
    return [batch for batch, _ in found]


def joined(batch: list[Path]) -> str:
    text, included = "", set[str]()
    for source in batch:
        lines = source.read_text().splitlines(keepends=True)
        text += "".join(line for line in lines if line not in included or lines.count(line) > 1)
        included.update(line for line in lines if line.startswith("#include"))
    return text


def main(tidy: str, build: Path, sources: list[Path]) -> int:
    settings = output_of(tidy, "--version").partition("Host CPU")[0] + (ROOT / ".clang-tidy").read_text()
    commands = json.loads((build / "compile_commands.json").read_text())
    # Without the compiler and the files. It has had its say about warnings, some of which Clang does not know.
    flags = {
        Path(item["file"]): [word for word in shlex.split(item["command"])[1:-4] if not word.startswith("-W")]
        for item in commands
    }
    includes = includes_by_source(build)
    if strays := [str(source) for source in sources if source not in includes]:
        print(f"Not part of the build: {', '.join(strays)}")
        return 1

    def record_of(source: Path) -> Path:
        command = " ".join(flags[source]).replace(str(ROOT), "")
        inputs = [settings, command, *(fingerprint(build, name) for name in includes[source])]
        return CACHE / hashlib.sha256("\n".join(inputs).encode()).hexdigest()

    def failures(batch: list[Path]) -> int:
        with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=build) as unit:
            unit.write(joined(batch))
            unit.flush()
            file = unit.name if len(batch) > 1 else str(batch[0])
            command = [
                tidy,
                "--quiet",
                f"--config-file={ROOT / '.clang-tidy'}",
                file,
                "--",
                "-w",
                *flags[batch[0]],
            ]
            result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=build)
        if result.returncode == 0:
            for source in batch:
                record_of(source).touch()
            return 0
        if len(batch) > 1:
            return failures(batch[: len(batch) // 2]) + failures(batch[len(batch) // 2 :])
        print(result.stdout or result.stderr, flush=True)
        return 1

    CACHE.mkdir(parents=True, exist_ok=True)
    pending = [source for source in sources if not record_of(source).exists()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = sum(pool.map(failures, batches(pending, flags)))
    print(f"clang-tidy: {len(sources) - failed} of {len(sources)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    files = [Path(name).resolve() for name in sys.argv[3:] if name.endswith(".cpp")]
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).resolve(), files))
