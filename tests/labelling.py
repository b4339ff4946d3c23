"""What the labeller's tests share: a mailbox, and a server in a process of its own."""

import http.client
import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

EXAMPLES = Path(__file__).parents[1] / "examples"


def mailbox(path, *bodies, subject="Plans"):
    """Write one thread of messages."""
    messages = [
        f"From ann@example.com Mon Mar  2 09:00:00 2026\nFrom: Ann <ann@example.com>\n"
        f"Subject: {subject}\nMessage-ID: <{number}@example.com>\n"
        f"In-Reply-To: <{number - 1}@example.com>\n\n{body}\n\n"
        for number, body in enumerate(bodies)
    ]
    path.write_text("".join(messages), encoding="utf-8")
    return path


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def names_in(path):
    """For each stored document, the text and label of its spans."""
    return [
        [(record["text"][span["start"] : span["end"]], span["label"]) for span in record["spans"]]
        for record in records(path)
    ]


class Server:
    """`polycrf label`, running."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "polycrf", "label", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:"), "the server did not start"
        self.port, self.token = urlsplit(self.address).port, self.address.partition("token=")[2]

    def request(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        headers = {"Content-Type": "application/json", **headers}
        try:
            content = None if body is None else json.dumps(body)
            connection.request("POST" if content else "GET", path, content, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def do(self, action, **body):
        status, content = self.request(f"/{self.token}/do/{action}", body)
        return status, json.loads(content)

    def kill(self):
        self.process.kill()
        self.process.communicate()
