"""The model looks at an image file."""

import base64
import json
import re
from io import BytesIO

import pytest
from PIL import Image

from tests.scripted import call, turn

LOOK = turn(call("read_file_lines", path="shot.png"), call("read_file_lines", path="broken.png"))


@pytest.fixture(autouse=True)
def screenshots(repo):
    Image.new("RGB", (100, 9000), "red").save(repo.root / "shot.png")
    repo.write("broken.png", (repo.root / "shot.png").read_bytes()[:200])


def images_in(request):
    found = re.findall(r"iVBORw0KGgo[\w+/=]+", json.dumps(request))
    return [Image.open(BytesIO(base64.b64decode(data))) for data in found]


@pytest.mark.parametrize(
    ("wire", "setting"),
    [
        ("openai", 'transport = "chat"'),
        ("openai", 'transport = "responses"'),
        ("openai", 'tool_calls = "text"'),
        ("anthropic", ""),
    ],
)
def test_a_whole_image_reaches_the_model_at_a_size_that_providers_take(farthing, wire, setting):
    farthing.configure(f'[models."openai/scripted"]\nvision = true\n{setting}')
    written = "".join(
        f'<tool_call>{{"name": "{c.name}", "arguments": {c.arguments}}}</tool_call>' for c in LOOK.calls
    )

    run = farthing.ask([written if "text" in setting else LOOK, "It is red."], wire=wire)

    (image,) = images_in(run.provider.requests[-1])
    assert image.height == 1568 and image.getpixel((0, 0)) == (255, 0, 0)
    assert "holds no whole" in run.results[1] and run.events("usage")[-1]["split"]["results"] > 1600
    assert not images_in(run.out)


def test_a_model_without_vision_gets_no_image_even_from_an_earlier_models_read(farthing):
    farthing.configure('[models."openai/scripted"]\nvision = true')
    session = farthing.ask([LOOK, "It is red."]).result["session"]
    assert farthing("ledger", "show", session).code == 0
    farthing.configure("")

    run = farthing.ask([LOOK, "I cannot tell."], "--resume", session)

    assert not images_in(run.provider.requests) and "takes no images" in run.results[0]
