"""The places outside the repository that commands may write to, or may not see."""

import os
import tempfile
from pathlib import Path

import platformdirs

from agent.settings.load import expand

_CACHES = (
    *("~/.npm", "~/.yarn/berry/cache", "~/.local/share/pnpm/store", "~/.bun/install/cache"),
    *("~/.m2/repository", "~/.gradle", "~/.ivy2", "~/.nuget/packages", "~/go/pkg", "~/.ccache"),
)
_CACHE_VARIABLES = (
    *("CARGO_TARGET_DIR", "GOCACHE", "GOMODCACHE", "GRADLE_USER_HOME", "CCACHE_DIR"),
    *("UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache"),
)
_CREDENTIALS = (
    *("~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.docker", "~/.password-store"),
    *("~/.config/gcloud", "~/.config/gh", "~/.config/git/credentials", "~/.local/share/keyrings"),
    *("~/.netrc", "~/.git-credentials", "~/.npmrc", "~/.pypirc", "~/.vault-token", "~/.gem/credentials"),
    *("~/.terraform.d/credentials.tfrc.json", "~/.cache/huggingface/token", "/run/secrets"),
    *("~/.cache/huggingface/stored_tokens", "~/.bash_history", "~/.zsh_history"),
)
# A socket works on a read-only mount, and these run commands for whoever connects.
_SERVICES = (
    *("/run/docker.sock", "/run/containerd", "/run/podman", "/run/dbus", "/run/systemd/private"),
    *("/run/user", "/tmp/.X11-unix", f"/tmp/tmux-{os.getuid()}"),
)


def _named_by(*variables: str) -> list[Path]:
    return [Path(value) for name in variables if (value := os.environ.get(name, "")).startswith("/")]


def _cargo_home() -> Path:
    return expand(os.environ.get("CARGO_HOME") or "~/.cargo")


def scratch_places() -> list[Path]:
    """Temporary folders and tool caches."""
    return [
        *map(expand, ("/tmp", "/var/tmp", tempfile.gettempdir(), *_CACHES)),
        *_named_by(*_CACHE_VARIABLES),
        *(_cargo_home() / name for name in ("registry", "git")),
        platformdirs.user_cache_path(),
    ]


def hidden_places() -> list[Path]:
    return [
        *map(expand, (*_CREDENTIALS, *_SERVICES)),
        *_named_by("SSH_AUTH_SOCK", "GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE"),
        *(_cargo_home() / name for name in ("credentials", "credentials.toml")),
    ]
