"""Hidden prompts and hidden system prompts, with a key and with the client."""

import pytest
from support import MESSAGES, PROMPT, served

import sworn

HIDDEN = {"hide_prompt": True, "salt": "5a" * 16}
SYSTEM = "west wind,"


def test_a_hidden_prompt_is_shown_only_to_who_has_it_and_its_salt(key):
    proof = key.prove(PROMPT, max_new_tokens=2, **HIDDEN)
    shown = key.generate(PROMPT, max_new_tokens=2)
    seen = sworn.verify(key.commitment, proof)
    assert (seen.prompt, seen.prompt_ids, seen.prompt_hidden) == (None, [], True)
    assert (seen.prompt_tokens, seen.completion) == (len(shown.prompt_ids), shown.completion)
    assert sworn.verify(key.commitment, proof, PROMPT, **HIDDEN).prompt == PROMPT
    for prompt, options in [(PROMPT, {}), ("the", HIDDEN), (PROMPT, HIDDEN | {"salt": "0" * 32})]:
        with pytest.raises(sworn.Rejected, match="prompt"):
            sworn.verify(key.commitment, proof, prompt, **options)
    for options in [{"hide_prompt": True}, {"salt": "5a" * 16}, HIDDEN | {"salt": "5a"}]:
        with pytest.raises(sworn.RequestError, match="salt"):
            key.prove(PROMPT, **options)


def test_a_client_hides_its_prompt_and_insists_on_the_published_prefix(folder, key, tmp_path):
    prefix, other = key.prefix(SYSTEM), key.prefix(SYSTEM)
    prefix.save(tmp_path / "prefix")
    clear = key.generate([{"role": "system", "content": SYSTEM}, *MESSAGES], max_new_tokens=2)
    more = ["--after", tmp_path / "prefix", "--data", tmp_path / "data"]
    with served(folder, "m.key", *more) as url:

        def chat(**options):
            client = sworn.Client(url, key.commitment, api_key="secret", **options)
            return client.chat(MESSAGES, max_new_tokens=2)

        answer = chat(after=tmp_path / "prefix", hide_prompt=True)
        assert (answer.prompt, answer.completion) == (PROMPT, clear.completion)
        assert answer.prefix_tokens + answer.prompt_tokens == len(clear.prompt_ids)
        assert sworn.verify(key.commitment, answer.proof, after=prefix).prompt is None
        opened = {"hide_prompt": True, "salt": answer.salt}
        assert sworn.verify(key.commitment, answer.proof, MESSAGES, after=prefix, **opened).prompt
        with pytest.raises(sworn.Rejected, match="another prefix's"):
            chat(after=other)
        with pytest.raises(sworn.MissingLinkError):
            chat()
    with pytest.raises(sworn.Rejected, match="hidden system prompt"):
        sworn.verify(key.commitment, key.prove(MESSAGES, max_new_tokens=1), after=prefix)
