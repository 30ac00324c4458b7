"""Which GitHub to talk to, and with what token. Both come from the environment, never from the repository."""

import os
import subprocess
from urllib.parse import urlsplit

from ledger.errors import CannotTell, LedgerError


def api_url() -> str:
    if url := os.environ.get("GITHUB_API_URL", "").strip():
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise LedgerError("GITHUB_API_URL is not an address. Set it to one such as https://HOST/api/v3.")
        return url.rstrip("/")
    host = os.environ.get("GH_HOST", "").strip().lower().removeprefix("https://").rstrip("/") or "github.com"
    if host == "github.localhost":
        return f"http://api.{host}"
    if is_cloud(host):
        return f"https://api.{host}"
    return f"https://{host}/api/v3"


def is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def web_host() -> str:
    """The host of the pages and of git remotes."""
    api = api_url()
    host = urlsplit(api).netloc.rpartition("@")[2]
    if api.endswith("/api/v3"):
        return host
    return host.removeprefix("api.")


def _token_from_environment(host: str) -> str:
    """The variables that gh reads, in its order."""
    names = ["GH_TOKEN", "GITHUB_TOKEN"]
    if not is_cloud(host):
        names = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", *names]
    for name in names:
        if value := os.environ.get(name, "").strip():
            return value
    return ""


def _token_from_gh(host: str) -> str:
    command = ["gh", "auth", "token", "--hostname", host]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.strip()


def token() -> str:
    host = web_host()
    found = _token_from_environment(host) or _token_from_gh(host)
    if not found:
        raise CannotTell(
            "No GitHub token. Set GH_TOKEN to one that can read the repository's Actions, or run: gh auth login"
        )
    if not (found.isascii() and found.isprintable()):
        raise CannotTell("The GitHub token has characters that no token has. Set GH_TOKEN again.")
    return found
