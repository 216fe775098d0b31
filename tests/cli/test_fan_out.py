"""The recipe of docs/summaries.md: capture under torchrun, summarize with GNU parallel, merge."""

import os
import re
import subprocess
from pathlib import Path

from harness import CLI, ROOT, report, scales, torchrun

CAPTURE = """
import os, calibscope, torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Conv2d(8, 4, 3))
torch.manual_seed(1 + int(os.environ["RANK"]))
with calibscope.capture(model, "acts.h5"), torch.no_grad():
    for _ in range(3):
        model(torch.randn(2, 3, 16, 16))
"""


def test_two_ranks_summarized_apart_give_the_scales_of_the_whole(tmp_path):
    (tmp_path / "capture.py").write_text(CAPTURE)
    environment = {
        **os.environ,
        "PYTHONPATH": str(ROOT / "python"),
        "PATH": f"{Path(CLI).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
    }
    options = {"cwd": tmp_path, "env": environment}
    torchrun("capture.py", **options)
    recipe = re.search(r"```sh\n(parallel .*?)```", (ROOT / "docs/summaries.md").read_text(), re.DOTALL)[1]
    subprocess.run(["bash", "-ec", recipe], check=True, **options)

    dumps = sorted(tmp_path.glob("acts.rank*.h5"))
    assert len(dumps) == 2
    assert report("inspect", tmp_path / "all.calsum")["layers"]["input"]["shape"] == [12, 3, 16, 16]
    assert report("inspect", tmp_path / "all.calsum")["warnings"] == []
    assert scales(tmp_path / "all.calsum") == scales(*dumps)
