"""The MCP SDK's own client, talking to a real server process, behind a synchronous face."""

import json
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters


class Connection:
    def __init__(self, portal, client):
        self.portal = portal
        self.client = client

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def raw(self, tool, arguments):
        """Whether the reply is an error, and the text of its one block."""
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (block,) = result.content
        return bool(result.is_error), block.text

    def call(self, tool, **arguments):
        failed, text = self.raw(tool, arguments)
        assert not failed, text
        return json.loads(text)

    def refusal(self, tool, **arguments):
        failed, text = self.raw(tool, arguments)
        assert failed, text
        return json.loads(text)

    def pages(self, tool, **arguments):
        offset = 0
        while offset is not None:
            page = self.call(tool, **arguments, offset=offset)
            offset = page["next_offset"]
            yield page

    def wait(self, task_id):
        """The last reply of wait_for_task."""
        for _ in range(10):
            reply = self.call("wait_for_task", task_id=task_id)
            if reply["terminal"]:
                return reply
        raise AssertionError(f"The task did not end: {reply}")


@contextmanager
def connect(argv, env, cwd=None, **options):
    command, *args = map(str, argv)
    server = StdioServerParameters(command=command, args=args, env=env, cwd=cwd)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, **options)) as client,
    ):
        yield Connection(portal, client)
