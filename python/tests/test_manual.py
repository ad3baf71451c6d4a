"""The manual's examples, as they are written. A folder stands in for the Hub's model."""

from support import checkpoint, examples, python, served


def test_the_examples_run(tmp_path):
    checkpoint(tmp_path / "HuggingFaceTB/SmolLM2-135M-Instruct")
    *local, client = examples("docs/python.md")
    printed = python(tmp_path, "".join(local), HF_HUB_OFFLINE="1")
    assert "The capital of France is" in printed
    assert "the proof's nonce is not the expected one" in printed
    assert "tokens were reused" in printed and "\n0 tokens" not in printed
    with served(tmp_path, "smol.key") as url:
        assert python(tmp_path, client, OPENAI_BASE_URL=url, OPENAI_API_KEY="secret").strip()
    assert (tmp_path / "sky.proof").exists()
