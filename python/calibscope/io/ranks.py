"""Which process of a distributed job this is, and which run of that job."""

import glob
import hashlib
import multiprocessing
import os
import re
import uuid
from dataclasses import dataclass
from pathlib import Path

from calibscope.errors import Error

# A launcher gives each of these the same value in all ranks.
_SHARED_VARIABLES = ("WORLD_SIZE", "MASTER_PORT", "TORCHELASTIC_RUN_ID")
_THIS_NODE = ("localhost", "127.0.0.1", "::1")


def _shared_run_id() -> str:
    """From the environment alone: asking the other ranks would hang a job in which only some of them capture."""
    facts = [os.environ.get(name, "") for name in _SHARED_VARIABLES]
    facts.append(os.environ.get("SLURM_ARRAY_JOB_ID") or os.environ.get("SLURM_JOB_ID", ""))
    if os.environ.get("LOCAL_WORLD_SIZE") == os.environ["WORLD_SIZE"]:
        # torchrun's default run id is "none", but each launch has its own FOLDER/RANK/error.json on a node.
        facts.append(str(Path(os.environ.get("TORCHELASTIC_ERROR_FILE", "")).parent.parent))
    if (parent := multiprocessing.parent_process()) and os.environ.get("MASTER_ADDR") in _THIS_NODE:
        facts.append(str(parent.pid))
    return hashlib.sha256(os.fsencode("\n".join(facts))).hexdigest()[:12]


@dataclass(frozen=True)
class Rank:
    run: str
    index: int = 0
    world_size: int = 1

    @staticmethod
    def of_this_process() -> "Rank":
        size, index = os.environ.get("WORLD_SIZE") or "1", os.environ.get("RANK", "")
        if size.isdecimal() and int(size) <= 1:
            return Rank(uuid.uuid4().hex[:12])
        if not (size.isdecimal() and index.isdecimal() and int(index) < int(size)):
            raise Error(f"WORLD_SIZE is {size!r} and RANK is {index!r}; RANK must be from 0 to WORLD_SIZE - 1")
        return Rank(_shared_run_id(), int(index), int(size))

    def file_for(self, path: Path) -> Path:
        """With several ranks, acts.h5 becomes acts.rank0.h5, acts.rank1.h5..."""
        return path.with_name(f"{path.stem}.rank{self.index}{path.suffix}") if self.world_size > 1 else path

    def stale_files(self, path: Path) -> list[str]:
        """The names of the files that another world size left for `path`, which this run does not replace."""
        pattern = re.compile(rf"{re.escape(path.stem)}\.rank(\d+){re.escape(path.suffix)}")
        matches = [pattern.fullmatch(file.name) for file in path.parent.glob(f"{glob.escape(path.stem)}.rank*")]
        first_stale = self.world_size if self.world_size > 1 else 0
        ranked = sorted((int(match[1]), match[0]) for match in matches if match)
        single = [path.name] if self.world_size > 1 and path.exists() else []
        return single + [name for index, name in ranked if index >= first_stale]
