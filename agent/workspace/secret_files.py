"""Which files hold secrets, going by their names."""

import re

_ENV_FILE = r"\.env(?:[._-].*)?|.*\.env|\.envrc|\.flaskenv|\.dev\.vars|\.npmrc"
_LOGIN_FILE = r"id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*)?|[._]netrc|\.git-credentials|\.pypirc|\.pgpass"
_KEY_FILE = r".*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore)"
_STORE = r"credentials\.(?:json|toml)|\.?secrets\.(?:json|toml|ya?ml)"
_SECRET = re.compile("|".join((_ENV_FILE, _LOGIN_FILE, _KEY_FILE, _STORE)), re.DOTALL)
_PUBLIC = re.compile(
    r"(?:^|[._-])(?:example|sample|template|tmpl|tpl|dist|defaults|schema)(?:\.env)?$|\.(?:py|[cm]?[jt]s|md)$"
)
# Every file of a project is asked about, and most can be told by this alone.
_SOURCE_ENDINGS = (".py", ".js", ".ts", ".md")


def _base(name: str) -> str:
    return name.rpartition("/")[2].lower()


def is_secret_file(name: str) -> bool:
    if name.endswith(_SOURCE_ENDINGS):
        return False
    base = _base(name)
    return bool(_SECRET.fullmatch(base)) and not _PUBLIC.search(base)


def is_env_file(name: str) -> bool:
    """Of secret files, one made of NAME=value lines."""
    return bool(re.fullmatch(_ENV_FILE, _base(name)))


def is_login_file(name: str) -> bool:
    """Of secret files, one that logs a person in somewhere, and that a test suite has no use for."""
    return bool(re.fullmatch(_LOGIN_FILE, _base(name)))
