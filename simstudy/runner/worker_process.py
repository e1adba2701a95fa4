"""A worker process: reads the sources and then tasks from its parent, and answers each."""

import ctypes
import os
import pickle
import signal
import sys
import threading
import traceback
from queue import SimpleQueue
from typing import Any, BinaryIO

_PR_SET_PDEATHSIG = 1


def main() -> None:
    if sys.platform == "linux":  # ends even a plug-in that never lets `_listen` have the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    # Keep the pipes for ourselves, out of reach of a plug-in that prints or reads.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def reply(message: object) -> None:
        sys.stdout.flush()
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    from simstudy.protocols.protocols import prepare

    prepare()
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    sources = inbox.get()
    reply("ready")
    while True:
        reply(inbox.get().run(sources))


def _listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    """Pass requests on. The pipe closes when the parent dies, and that ends any task in hand."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    except EOFError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
