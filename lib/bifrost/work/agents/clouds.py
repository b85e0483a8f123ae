"""The cloud providers through which an agent may reach its model, and what each one needs."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True)
class Cloud:
    # A name may hold `*`.
    variables: tuple[str, ...]
    # `*` stays within one part of a name, and $NAME stands for a variable.
    hosts: tuple[str, ...] = ()
    # Credentials in the home folder, which the agent may read.
    files: tuple[str, ...] = ()
    # Variables that name such a file elsewhere.
    file_variables: tuple[str, ...] = ()
    # Folders that the provider's own CLI writes whenever it runs, each with the subfolders that
    # it can make afresh. The agent gets a throwaway copy.
    rewritten: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Variables that the agent sets for itself, from its own settings.
    own_variables: Mapping[str, str] = field(default_factory=dict)

    def seeing(self, variables: Mapping[str, str]) -> "Cloud":
        return replace(self, own_variables=variables)

    def named_files(self, env: Mapping[str, str]) -> Iterator[Path]:
        values = ({**env, **self.own_variables}.get(name, "") for name in self.file_variables)
        # A relative path would mean a file in the repo.
        return (Path(path) for path in map(os.path.expanduser, values) if os.path.isabs(path))

    def credentials(self, env: Mapping[str, str]) -> list[Path]:
        home = Path(env.get("HOME") or Path.home())
        return [*(home / name for name in self.files), *self.named_files(env)]


# By the name that a provider has in a model's name, and in that of its key.
PROVIDERS = {
    "anthropic": ("api.anthropic.com", "platform.claude.com"),
    "openai": ("api.openai.com", "chatgpt.com", "auth.openai.com"),
    **dict.fromkeys(
        ("google", "gemini", "google_generative_ai"), ("generativelanguage.googleapis.com",)
    ),
    "xai": ("api.x.ai", "auth.x.ai"),
    "openrouter": ("openrouter.ai",),
    "github-copilot": ("*.githubcopilot.com", "api.github.com"),
    "deepseek": ("api.deepseek.com",),
    "groq": ("api.groq.com",),
    "mistral": ("api.mistral.ai",),
}
_AWS_SERVICES = ("bedrock", "bedrock-runtime", "sts", "oidc", "portal.sso")
_GOOGLE_SERVICES = (
    "aiplatform",
    "?*-aiplatform",
    "aiplatform.*.rep",
    "oauth2",
    "sts",
    "iamcredentials",
)
AWS = Cloud(
    ("AWS_*",),
    hosts=(
        *(f"{service}.[a-z][a-z]-*.amazonaws.com" for service in _AWS_SERVICES),
        *("sts.amazonaws.com", "bedrock-mantle.*.api.aws", "aws-external-anthropic.*.api.aws"),
    ),
    files=(".aws",),
    file_variables=(
        *("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    ),
)
GOOGLE = Cloud(
    (
        *("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GOOGLE_VERTEX_*", "GCLOUD_PROJECT"),
        *("CLOUD_ML_REGION", "VERTEX_*", "METADATA_SERVER_DETECTION"),
    ),
    hosts=tuple(f"{service}.googleapis.com" for service in _GOOGLE_SERVICES),
    files=(".config/gcloud/application_default_credentials.json",),
    file_variables=("GOOGLE_APPLICATION_CREDENTIALS",),
)
AZURE = Cloud(
    ("AZURE_*",),
    hosts=(
        *("login.microsoftonline.com", "${AZURE_RESOURCE_NAME}.openai.azure.com"),
        "${ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com",
    ),
    file_variables=("AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE"),
    rewritten={".azure": ("commands", "logs", "telemetry")},
)
ALL = (AWS, GOOGLE, AZURE)


def is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def read_settings(path: Path) -> str:
    """An agent's own settings. If they cannot be read, it is for the agent to say so."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
