"""Runs clang-tidy on each source file whose inputs have changed since it last passed.

usage: tidy.py CLANG_TIDY BUILD_FOLDER FILE...

The cache holds one empty file for each pass. Its keys leave out where the checkout is, so clones share it.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "calibscope" / "tidy"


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


def main(tidy: str, build: Path, sources: list[Path]) -> int:
    settings = output_of(tidy, "--version").partition("Host CPU")[0] + (ROOT / ".clang-tidy").read_text()
    commands = {
        Path(item["file"]): item["command"] for item in json.loads((build / "compile_commands.json").read_text())
    }
    includes = includes_by_source(build)

    def check(source: Path) -> bool:
        if source not in includes:
            print(f"{source} is not part of the build")
            return False
        flags = commands[source].replace(str(ROOT), "").replace(" -Werror", "")
        inputs = [settings, flags, *(fingerprint(build, name) for name in includes[source])]
        passed = CACHE / hashlib.sha256("\n".join(inputs).encode()).hexdigest()
        if passed.exists():
            return True
        # The compiler has had its say about warnings; some of its flags mean nothing to Clang.
        command = [tidy, "--quiet", "-p", str(build), "--extra-arg=-w", str(source)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            passed.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(check, sources))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    files = [Path(name).resolve() for name in sys.argv[3:] if name.endswith(".cpp")]
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).resolve(), files))
