"""python -m calibscope"""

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
            return int(arguments.run(arguments))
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
