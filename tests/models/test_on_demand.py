import subprocess
import sys

import pytest
from helpers import MINILM, TINY_MODEL

from memsys import Context, Message, evaluate
from memsys.models import hardware

TEXTS = ["", "Köln 2", " two  spaces\r\n", "你好 🙂", "<|im_end|> stays text", "word " * 9000]
AGAIN = """
import sys
from memsys import Context, Message
model = Context(sys.argv[1], device="cpu").model
print(model.generate([Message("user", "Hi")], 4), model.room([Message("user", "Hi")], 4))
assert "transformers" not in sys.modules
"""


def test_the_kept_tokenizer_counts_as_the_models_own_does(real_context):
    own = real_context.model.engine.local
    first, later = (Context(TINY_MODEL).model.engine for _ in range(2))
    assert "local" not in vars(later)
    for engine in (first, later):
        assert [engine.window, *map(engine.count_tokens, TEXTS)] == [
            own.window,
            *map(own.count_tokens, TEXTS),
        ]


def test_a_cached_call_is_answered_without_importing_transformers(random_model):
    folder, hello = random_model(), [Message("user", "Hi")]
    model = Context(folder, device="cpu").model
    expected = f"{model.generate(hello, 4)} {model.room(hello, 4)}\n"
    again = subprocess.run([sys.executable, "-X", "utf8", "-c", AGAIN, folder], capture_output=True)
    assert (again.returncode, again.stdout.decode()) == (0, expected), again.stderr


@pytest.mark.skipif(hardware.may_have_gpu(), reason="only torch can tell whether it can use a GPU")
def test_a_whole_cached_run_imports_no_torch(random_model, tmp_path):
    backend = f"embedding:retriever.embedder={MINILM}"
    settings = {"model": random_model(), "limit": 1, "stage": "generation"}
    first = evaluate("lifecycle", [backend], out=tmp_path / "first", **settings)
    program = (
        "import sys, memsys\n"
        f"run = memsys.evaluate('lifecycle', [{backend!r}], out='again', **{settings!r})\n"
        "print(len(run.results), 'torch' in sys.modules)"
    )
    again = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path)
    assert again.stdout == f"{len(first.results)} False\n", again.stderr
