"""Which GitHub to talk to, and with what token. Both come from the environment, never from the repository."""

import os
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

from ledger.errors import CannotTell, LedgerError


def api_url() -> str:
    if url := os.environ.get("GITHUB_API_URL", "").strip():
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise LedgerError("GITHUB_API_URL is not an address. Set it to one such as https://HOST/api/v3.")
        return url.rstrip("/")
    host = os.environ.get("GH_HOST", "").strip().lower().removeprefix("https://").rstrip("/") or "github.com"
    if host == "github.localhost":
        return f"http://api.{host}"
    return f"https://api.{host}" if is_cloud(host) else f"https://{host}/api/v3"


def is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def web_host() -> str:
    host = urlsplit(api_url()).netloc.rpartition("@")[2]
    return host if api_url().endswith("/api/v3") else host.removeprefix("api.")


def token() -> str:
    host = web_host()
    enterprise = () if is_cloud(host) else ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    found = next(
        filter(None, (os.environ.get(name, "").strip() for name in (*enterprise, "GH_TOKEN", "GITHUB_TOKEN"))), ""
    )
    if not found:
        with suppress(OSError, subprocess.SubprocessError):
            command = ["gh", "auth", "token", "--hostname", host]
            found = subprocess.run(
                command, capture_output=True, text=True, timeout=20, check=True, stdin=subprocess.DEVNULL
            ).stdout.strip()
    if not found:
        raise CannotTell(
            "No GitHub token. Set GH_TOKEN to one that can read the repository's Actions, or run: gh auth login"
        )
    if not (found.isascii() and found.isprintable()):
        raise CannotTell("The GitHub token has characters that no token has. Set GH_TOKEN again.")
    return found
