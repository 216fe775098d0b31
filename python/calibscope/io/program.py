"""Runs calibscope-cli, which makes every choice of a scale."""

import os
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass

from calibscope.errors import Error, explained

_NAME = "calibscope-cli"


@dataclass(frozen=True)
class Answer:
    output: str
    warnings: list[str]


def find_program() -> str:
    if named := os.environ.get("CALIBSCOPE_CLI"):
        if found := shutil.which(named):
            return found
        raise Error(f"CALIBSCOPE_CLI is {named}, which is not a program")
    if found := shutil.which(_NAME, path=sysconfig.get_path("scripts")) or shutil.which(_NAME):
        return found
    raise Error(f"{_NAME} is neither in this Python environment nor on PATH; install it, or set CALIBSCOPE_CLI")


def run_program(program: str, *arguments: str | os.PathLike[str]) -> Answer:
    """Raises unless every layer succeeded."""
    with explained(f"cannot run {program}"):
        result = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8", check=False)
    lines = result.stderr.splitlines()

    def said(kind: str) -> list[str]:
        return [line.removeprefix(kind) for line in lines if line.startswith(kind)]

    if result.returncode != 0:
        raise Error(" ".join(said("error: ") or lines) or f"{program} ended with the status {result.returncode}")
    return Answer(result.stdout, said("warning: "))
