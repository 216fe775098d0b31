"""python -m calibscope"""

import os
import signal
import sys
import warnings
from collections.abc import Sequence

from calibscope.command_line import commands
from calibscope.command_line.flags import parser
from calibscope.command_line.printing import say
from calibscope.errors import Error


def main(words: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(words)
    said: set[str] = set()

    def warn_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in said:
            said.add(str(message))
            say("warning", message)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = warn_once
            status = int(arguments.run(arguments))
        print(end="", flush=True)
        return status
    except BrokenPipeError:
        # The reader has gone, as head does. Python would otherwise fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Error as error:
        say("error", error)
        return commands.FAILED
    except KeyboardInterrupt:
        say("error", "interrupted")
        return commands.INTERRUPTED


if __name__ == "__main__":
    # A scheduler's SIGTERM then removes drafts, and says where an interrupted capture is.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(main())
