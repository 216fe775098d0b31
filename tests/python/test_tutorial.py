import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import CLI, ROOT

NUMBER = r"\d+\.\d+"


def test_the_commands_work_and_print_what_the_tutorial_shows(tmp_path):
    folders = [str(Path(sys.executable).parent), str(Path(CLI).resolve().parent), os.environ["PATH"]]
    environment = {**os.environ, "PATH": os.pathsep.join(folders), "CALIBSCOPE": str(ROOT)}
    blocks = re.findall(r"```(sh|text)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    assert blocks[-1][0] == "text"
    printed = ""
    for language, text in blocks:
        if language == "sh":
            printed = subprocess.check_output(["sh", "-ec", text], cwd=tmp_path, env=environment, text=True)
        else:
            if text.endswith("…\n"):
                text = text.removesuffix("…\n")
                printed = "\n".join(printed.splitlines()[: text.count("\n")])
            printed, text = (re.sub("speed-up .*", "speed-up", item) for item in (printed, text))
            assert re.sub(NUMBER, "", printed).split() == re.sub(NUMBER, "", text).split()
            # The last digits depend on the processor's kernels.
            shown = [float(number) for number in re.findall(NUMBER, text)]
            assert [float(number) for number in re.findall(NUMBER, printed)] == pytest.approx(shown, rel=0.15)
