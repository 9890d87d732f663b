"""`agent login`."""

import os
import sys

import click

from agent.core.errors import UsageError

_LONGEST_KEY = 10_000


@click.command()
@click.argument("provider", required=False)
@click.option("--api-base", metavar="URL", help="Store the key of this server, and send it to no other.")
@click.option("--file", "in_file", is_flag=True, help="Use a private file, even if there is a keyring.")
@click.option("--remove", is_flag=True, help="Forget the key.")
def login(provider: str | None, api_base: str | None, in_file: bool, remove: bool) -> None:
    """Store a provider's key, so that no variable is needed.

    The key goes into the system keyring, or else into a file that only you can read. It is asked for
    without being shown, or read from standard input.

    \b
    Examples:
      agent login anthropic
      agent login --api-base https://llm.example.com/v1 < key.txt
      agent login openai --remove
    """
    from agent.settings.credentials import forget_key, store_key

    owner, name = _whose_key(provider, api_base)
    if remove:
        click.echo(f"Forgot the key for {owner}." if forget_key(name) else f"No key is stored for {owner}.")
        return
    place = store_key(name, _read_key(owner), use_keyring=not in_file)
    click.echo(f"The key for {owner} is now in {place}. Check it with: agent doctor --live")
    variable = "FARTHING_API_KEY" if api_base else name
    if os.environ.get(variable):
        click.echo(f"Warning: {variable} is set, and is used in place of the stored key.", err=True)


def _whose_key(provider: str | None, api_base: str | None) -> tuple[str, str]:
    """Whom the key is for, and the name that it is stored under."""
    from agent.models.providers import HOSTED
    from agent.models.routes import checked_address, has_prefix, key_variables, origin_of

    if provider and api_base:
        raise UsageError("Give a provider or --api-base, not both.")
    if api_base:
        origin = origin_of(checked_address(api_base))
        return origin, origin
    if not provider and sys.stdin.isatty():
        provider = click.prompt("Provider", type=click.Choice(list(HOSTED), case_sensitive=False))
    provider = (provider or "").lower()
    if not has_prefix(f"{provider}/"):
        # What was typed is not repeated: it may be the key itself.
        raise UsageError(f"Name a provider, such as {', '.join(HOSTED)}. The key is asked for afterwards.")
    return provider, key_variables(provider)[0]


def _read_key(owner: str) -> str:
    if sys.stdin.isatty():
        key: str = click.prompt(f"Key for {owner} (it is not shown)", hide_input=True)
    else:
        with click.open_file("-", encoding="utf-8-sig", errors="replace") as stdin:
            key = stdin.read(_LONGEST_KEY + 1)
    key = key.strip()
    if not key:
        raise UsageError("No key was given, so nothing was stored.")
    if len(key) > _LONGEST_KEY or not (key.isascii() and key.isprintable()) or " " in key:
        raise UsageError("That is not a key: a key is one word in ASCII. Nothing was stored.")
    return key
