"""Sends made-up sentences to whoever connects. Usage: sentences.py [PORT] [SENTENCES_A_SECOND]"""

import contextlib
import random
import socket
import sys
import time

SUBJECTS = ["the heron", "a trout", "the old walker", "a cold wind", "the mountain hare"]
VERBS = ["crosses", "watches", "circles", "leaves", "finds"]
OBJECTS = ["the tarn", "a stream", "the far shore", "the ridge", "a stone wall"]


def main() -> None:
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 9999
    rate = float(sys.argv[2]) if len(sys.argv) > 2 else 10
    with socket.create_server(("127.0.0.1", port)) as server:
        print(f"listening on port {server.getsockname()[1]}", flush=True)
        while True:
            with server.accept()[0] as client, contextlib.suppress(ConnectionError):
                while True:
                    words = (random.choice(choices) for choices in (SUBJECTS, VERBS, OBJECTS))
                    client.sendall(f"{' '.join(words)}\n".encode())
                    time.sleep(1 / rate)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
