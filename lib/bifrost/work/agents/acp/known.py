"""The common ACP agents: how each is started, and what the sandbox must let through for it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from bifrost.base.config import Agent
from bifrost.base.system import programs
from bifrost.process.sandbox.hosts import entry_for
from bifrost.work.agents import claude, codex, custom, gemini, grok, opencode
from bifrost.work.agents.clouds import PROVIDERS, read_settings
from bifrost.work.agents.profile import Profile, State


@dataclass(frozen=True)
class Known:
    args: tuple[str, ...]
    needs: Profile
    # What `init` calls it. None if it has a profile of its own, which is then the better choice.
    name: str | None = None
    # Found in an unrelated program that has the same name.
    namesake: bytes | None = None
    # It offers no choice of model over ACP, or not for every provider.
    takes_model_option: bool = False
    # How the messages begin that are the program's and not the model's. A group marks an error.
    notices: str | None = None


_needs = partial(Profile, "", custom.launch)
_XDG_CONFIG = ("XDG_CONFIG_HOME", ".config")
_GOOSE = State(".config/goose", _XDG_CONFIG, settings=("config.yaml",))
_USUAL_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY")


def _goose_hosts(_agent: Agent, env: Mapping[str, str]) -> Iterator[str]:
    settings = re.sub(r"(?m)^[ \t]*#.*", "", read_settings(_GOOSE.place(env) / "config.yaml"))
    chosen = [env.get("GOOSE_PROVIDER", ""), *re.findall(r"(?i)_provider: *\W?([\w-]+)", settings)]
    yield from (host for name in chosen for host in PROVIDERS.get(name, ()))
    yield from filter(None, map(entry_for, re.findall(r"(?m): +(https?://\S+)\s*$", settings)))


BY_PROGRAM = {
    "copilot": Known(
        ("--acp",),
        _needs(
            sign_in="run `copilot login`, or set COPILOT_GITHUB_TOKEN",
            state=(
                State(
                    ".copilot",
                    ("COPILOT_HOME", ".copilot"),
                    conversations=("session-state",),
                    settings=("mcp-config.json",),
                    fresh=("logs", "*.db*", "ide"),
                ),
            ),
            # Not GH_TOKEN, with which the agent could push.
            variables=("COPILOT_*",),
            hosts=lambda *_: PROVIDERS["github-copilot"],
        ),
        "copilot",
        namesake=b"github.com/aws/copilot-cli",
        notices="(?:Info|Warning|(Error)): ",
        takes_model_option=True,
    ),
    "cursor-agent": Known(
        ("acp",),
        _needs(
            sign_in="run `cursor-agent login`, or set CURSOR_API_KEY",
            state=(
                State(
                    ".cursor",
                    ("CURSOR_CONFIG_DIR", ".cursor"),
                    conversations=("acp-sessions",),
                    settings=("mcp.json",),
                    fresh=("chats", "projects"),
                ),
                State(".config/cursor", _XDG_CONFIG, ("acp-sessions",), sign_in=("auth.json",)),
            ),
            variables=("CURSOR_*",),
            hosts=lambda *_: ("*.cursor.sh", "*.cursorapi.com"),
        ),
        "cursor",
    ),
    "goose": Known(
        ("acp",),
        _needs(
            sign_in="run `goose configure` with GOOSE_DISABLE_KEYRING=1",
            state=(
                _GOOSE,
                State(".local/share/goose", ("XDG_DATA_HOME", ".local/share"), ("sessions",)),
            ),
            variables=("GOOSE_*", "OPENAI_HOST", "OLLAMA_HOST", *_USUAL_KEYS),
            hosts=_goose_hosts,
        ),
        "goose",
        namesake=b"github.com/pressly/goose",
        notices="(Ran into this error): ",
    ),
    "qwen": Known(
        # Left alone, it pays a model to judge each command.
        ("--acp", "--approval-mode", "default"),
        _needs(
            sign_in="run `qwen` once in a terminal, and choose a provider with /auth",
            state=(
                State(
                    ".qwen",
                    ("QWEN_HOME", ".qwen"),
                    conversations=("projects",),
                    sign_in=("oauth_creds.json",),
                    settings=("settings.json", ".env"),
                    fresh=("tmp", "debug", "todos", "plans", "ide"),
                ),
            ),
            variables=(
                "QWEN_*",
                "DASHSCOPE_*",
                "BAILIAN_*",
                "OPENAI_BASE_URL",
                "OPENAI_MODEL",
                *_USUAL_KEYS,
            ),
            hosts=lambda *_: ("dashscope.aliyuncs.com", "*.dashscope.aliyuncs.com"),
        ),
        "qwen",
        takes_model_option=True,
    ),
    "gemini": Known(("--acp",), gemini.PROFILE, takes_model_option=True),
    "opencode": Known(("acp",), opencode.PROFILE),
    "grok": Known(("agent", "stdio"), grok.PROFILE),
    "claude-agent-acp": Known((), claude.PROFILE),
    "codex-acp": Known((), codex.PROFILE),
}
_OTHER = Known((), _needs(sign_in="use its own command, and name its folder in statePaths"))


def of(agent: Agent) -> Known:
    return BY_PROGRAM.get(programs.name_of(agent.command or ""), _OTHER)
