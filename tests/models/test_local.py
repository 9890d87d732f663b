"""The real runtime, on a model of a few thousand weights that is made here and writes nonsense."""

import asyncio
import json
import random
import struct
from math import prod
from types import SimpleNamespace

import pytest

from agent.context.messages import Message
from agent.core.accounting import Prices
from agent.core.errors import ProviderError, UsageError
from agent.models.base import Prompt, WindowExceededError
from agent.models.connect import connect
from agent.models.local_weights import locate, preflight
from agent.settings.schema import Settings
from tests.models.helpers import ignore

pytest.importorskip("mistralrs")

WIDTH, WINDOW = 256, 512
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "hidden_act": "silu",
    **dict.fromkeys(("hidden_size", "intermediate_size"), WIDTH),
    **dict.fromkeys(("num_attention_heads", "num_key_value_heads"), 4),
    "num_hidden_layers": 1,
    "vocab_size": 257,
    "max_position_embeddings": WINDOW,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10_000,
    "tie_word_embeddings": False,
}


def write_weights(path):
    squares = [*(f"self_attn.{x}_proj" for x in "qkvo"), *(f"mlp.{x}_proj" for x in ("gate", "up", "down"))]
    shapes = {f"model.layers.0.{name}": [WIDTH, WIDTH] for name in squares}
    shapes |= {f"model.layers.0.{name}_layernorm": [WIDTH] for name in ("input", "post_attention")}
    shapes |= {"model.norm": [WIDTH], "model.embed_tokens": [257, WIDTH], "lm_head": [257, WIDTH]}
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * prod(shape)
        header[f"{name}.weight"] = {"dtype": "F16", "shape": shape, "data_offsets": [start, end]}
    values = random.Random(0).choices([-0.1, 0.1], k=end // 2)
    head = json.dumps(header).encode()
    path.write_bytes(struct.pack(f"<Q{len(head)}s{len(values)}e", len(head), head, *values))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    monkeypatch.setattr("agent.models.local_weights.cache_folder", lambda: tmp_path / "cache")
    folder = tmp_path / "tiny model"
    folder.mkdir()
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: n for n, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["</s>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    template = "{% for message in messages %}{{ message.content }}{% endfor %}"
    (folder / "tokenizer_config.json").write_text(
        json.dumps({"eos_token": "</s>", "chat_template": template})
    )
    (folder / "config.json").write_text(json.dumps(CONFIG))
    write_weights(folder / "model.safetensors")
    return folder


def asking(text, max_tokens=8):
    return Prompt([Message("user", text)], [], max_tokens)


async def test_a_folder_is_quantised_once_and_then_answers(folder, capfd):
    name, progress, deltas = f"local/{folder}", [], []
    settings = Settings(models={name: {"temperature": 0}})
    await connect(name, settings, progress.append)
    model = await connect(name, settings, progress.append)
    assert sum(line.startswith("Quantising") for line in progress) == 1
    assert "is ready" in preflight(name)
    profile = model.profile
    assert (profile.context_window, profile.prices, profile.tool_calls) == (
        WINDOW,
        Prices(0, 0, 0, 0),
        "text",
    )

    completion = await model.complete(asking("Hello"), deltas.append)
    assert (completion.usage.prompt_tokens, completion.usage.completion_tokens) == (5, 8)
    assert completion.cut_short and completion.text == "".join(delta.text for delta in deltas) != ""
    with pytest.raises(WindowExceededError):
        await model.complete(asking("x" * (WINDOW + 1)), ignore)

    task = asyncio.create_task(model.complete(asking("Hello", 400), lambda _: task.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await model.complete(asking("Hello"), ignore)).text == completion.text
    assert capfd.readouterr() == ("", "")


async def test_damaged_weights_leave_nothing_that_looks_ready(folder):
    (folder / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(ProviderError, match="failed to prepare"):
        await connect(f"local/{folder}", Settings(), ignore)
    assert not locate(f"local/{folder}").quantised.exists()


@pytest.mark.parametrize(
    ("target", "stand_in", "words"),
    [
        ("psutil.virtual_memory", SimpleNamespace(available=1000), "of memory"),
        ("shutil.disk_usage", SimpleNamespace(free=1000), "on the disk"),
        ("agent.models.local_weights.find_spec", None, r"pip install .*\[local\]"),
    ],
)
def test_a_machine_that_falls_short_is_told_first(folder, monkeypatch, target, stand_in, words):
    assert preflight(f"local/{folder}").startswith("Nothing will be downloaded")
    monkeypatch.setattr(target, lambda *_: stand_in)
    with pytest.raises(UsageError, match=words):
        preflight(f"local/{folder}")


def test_a_missing_folder_is_not_looked_for_on_the_hub(tmp_path):
    with pytest.raises(UsageError, match="not a model's folder"):
        preflight(f"local/{tmp_path}/missing")
