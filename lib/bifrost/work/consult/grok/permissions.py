"""The arguments with which grok may write: a closed list, and never its global bypass."""

from pathlib import Path

from bifrost.base.config import FILE_NAMES, Config
from bifrost.guard.sensitive import SensitivePaths
from bifrost.work.consult.jobs.read_rules import as_glob
from bifrost.work.sandbox import secrets

# With one name that it does not know, it would offer every tool.
_TOOLS = "read_file,grep,list_dir,search_replace,write,run_terminal_cmd"
_NODE = ("node --test", "npm test", "npm run test", "npm run build")
# It would run these unasked, and they print a sensitive file's content from git's own copy.
_GIT_CONTENT = ("git show", "git diff", "git cat-file", "git blame", "git log")
# The sensitive files that exist are denied by name. These are for the ones that do not yet.
_NEVER = ("**/.env", "**/*.pem", "**/*.key", "**/.git/**")


def for_writing(config: Config, folder: Path) -> list[str]:
    commands = dict.fromkeys([*_NODE, *config.allowed_commands(folder)])
    allowed = ["Edit(./**)", *(f"Bash({c}{more})" for c in commands for more in ("", " *"))]
    rules = SensitivePaths(config.sensitive_paths)
    sensitive = secrets.survey(config.workspace, rules, [config.spool_dir]).sensitive
    credentials = secrets.in_the_home()
    hidden = [p for p in (*sensitive, *credentials, *config.own_files) if p not in folder.parents]
    patterns = [*_NEVER, *(as_glob(p.as_posix()) + "/**" * p.is_dir() for p in hidden), "~*/**"]
    denied = [f"{tool}({pattern})" for pattern in patterns for tool in ("Read", "Edit")]
    # Its own settings and ours, through which a later run could be given more.
    denied += ["Edit(**/.grok/**)", "Edit(**/.claude/**)", *(f"Bash({c} *)" for c in _GIT_CONTENT)]
    denied += [f"Edit(**/{name})" for name in FILE_NAMES]
    denied += [f"Bash({command})" for command in _GIT_CONTENT]
    return [
        *("--permission-mode", "dontAsk", "--tools", _TOOLS),
        *("--disallowed-tools", "search_tool,use_tool"),
        *(word for rule in allowed for word in ("--allow", rule)),
        *(word for rule in denied for word in ("--deny", rule)),
    ]
