"""Imports litellm in the background: offline, silent, and without a `.env` file."""

import atexit
import logging
import sys
import threading
import warnings
from functools import cache
from types import ModuleType
from typing import cast

from agent.core.environment import set_for_library
from agent.core.vocabulary import vocabulary_folder
from agent.models.background import Background

_EXIT_SECONDS = 2


@cache
def litellm_import() -> Background[ModuleType]:
    set_for_library("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    set_for_library("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    set_for_library("LITELLM_MODE", "PRODUCTION")
    # litellm sets this one itself, which would otherwise go unnoticed.
    set_for_library("TIKTOKEN_CACHE_DIR", str(vocabulary_folder()))
    logging.getLogger("LiteLLM").disabled = True
    warnings.filterwarnings("ignore", message="Pydantic serializer warnings")
    thread = Background(_import)
    atexit.register(_stop, thread)
    return thread


def _import() -> ModuleType:
    import litellm

    litellm.suppress_debug_info = True
    # Its own counts are never used, and for some names it would download a tokenizer to make them.
    litellm.disable_token_counter = True
    litellm.disable_hf_tokenizer_download = True
    # aiohttp complains at exit of every session that is still open.
    litellm.disable_aiohttp_transport = True
    return cast(ModuleType, litellm)


def _stop(thread: threading.Thread) -> None:
    """Ends the thread at its next import. Left to the interpreter, it could die in native code and abort."""

    class Stopper:
        def find_spec(self, *_: object) -> None:
            if threading.current_thread() is thread:
                raise SystemExit

    sys.meta_path.insert(0, Stopper())
    thread.join(_EXIT_SECONDS)
