"""How each CLI is pointed at the scripted model: a settings file in the home, and variables."""

import json
from dataclasses import dataclass

KEY = "scripted-model-key"


@dataclass(frozen=True)
class Setup:
    settings_file: str
    settings: str
    variables: dict


def codex(url):
    # Its newest models declare their tools in a way that the scripted model does not read.
    settings = f"""
model = "scripted"
model_provider = "lab"

[model_providers.lab]
name = "lab"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
"""
    return Setup(".codex/config.toml", settings, {"OPENAI_API_KEY": KEY})


def opencode(url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {"scripted": {}},
    }
    settings = json.dumps({"model": "lab/scripted", "provider": {"lab": provider}})
    variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
    return Setup(".config/opencode/opencode.json", settings, variables)


def claude(url):
    variables = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # On a busy machine, it would go on without a server that is slow to start.
        "MCP_TIMEOUT": "120000",
    }
    return Setup(".claude.json", "{}", variables)


def gemini(url):
    settings = {
        "model": {"name": "scripted"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}
    return Setup(".gemini/settings.json", json.dumps(settings), variables)


def grok(url):
    settings = f"""
[features]
remote_fetch = false

[models]
default = "scripted"

[model.scripted]
model = "scripted"
base_url = "{url}/v1"
env_key = "XAI_API_KEY"
"""
    return Setup(".grok/config.toml", settings, {"XAI_API_KEY": KEY})


def copilot(url):
    variables = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_MODEL": "scripted",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
    }
    return Setup(".copilot/settings.json", "{}", variables)


def qwen(url):
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    variables = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "scripted"}
    return Setup(".qwen/settings.json", json.dumps(settings), variables)


SETUPS = {setup.__name__: setup for setup in (codex, opencode, claude, gemini, grok, copilot, qwen)}
# Those with a native profile.
NAMES = ("codex", "opencode", "claude", "gemini", "grok")
