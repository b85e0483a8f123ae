"""One request to xAI's Responses API. It is a program, so that it can be stopped like any other.

Arguments: the URL, the model and a timeout in milliseconds. The prompt comes on standard input.
"""

import http.client
import json
import os
import sys
import urllib.error
import urllib.request
from urllib.parse import urlsplit

from bifrost.work.consult.grok.settings import KEY, is_loopback

_MAX_BYTES = 4 << 20


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """The key would go along to the new address."""

    def redirect_request(self, *_: object) -> None:
        return None


def answer(url: str, model: str, prompt: str, seconds: float) -> str:
    body = json.dumps({"model": model, "input": prompt, "store": False}).encode()
    headers = {"Authorization": f"Bearer {os.environ[KEY]}", "Content-Type": "application/json"}
    proxies = urllib.request.ProxyHandler({} if is_loopback(urlsplit(url).hostname or "") else None)
    opener = urllib.request.build_opener(_NoRedirects, proxies)
    try:
        with opener.open(urllib.request.Request(url, body, headers), timeout=seconds) as response:
            reply = json.loads(response.read(_MAX_BYTES))
    except urllib.error.HTTPError as error:
        # Its body may quote the request.
        sys.exit(f"The xAI API answered with HTTP {error.code}.")
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", error)
        sys.exit(f"The xAI API gave no answer: {cause}.")
    except (ValueError, RecursionError):
        sys.exit(f"The xAI API sent no JSON, or {KEY} is malformed.")
    if not (text := _text_in(reply)):
        sys.exit("The xAI API's reply held no text.")
    return text


def _text_in(reply: object) -> str:
    match reply:
        case {"output_text": str(text)} if text:
            return text
        case {"type": "output_text" | "text", "text": str(text)}:
            return text
        case {"output": list(parts)} | {"content": list(parts)}:
            return "\n".join(filter(None, map(_text_in, parts)))
    return ""


if __name__ == "__main__":
    address, name, milliseconds = sys.argv[1:]
    said = answer(address, name, sys.stdin.buffer.read().decode(), int(milliseconds) / 1000)
    sys.stdout.buffer.write(said.encode(errors="replace"))
