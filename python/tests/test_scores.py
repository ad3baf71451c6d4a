"""Scores and certificates."""

import pytest
from support import PROMPT

import sworn


def test_a_score_is_greedy_only_for_what_the_model_writes(key):
    written = key.generate(PROMPT, max_new_tokens=2, ignore_eos=True).completion_ids
    answer = sworn.verify(key.commitment, key.prove(PROMPT, score=written), PROMPT, score=written)
    assert answer.is_greedy and (answer.continuation_ids, answer.completion_ids) == (written, [])
    assert answer.log_probability == sum(answer.token_log_probabilities) < 0
    other = key.generate(PROMPT, score=[written[0], written[1] ^ 1])
    assert not other.is_greedy and other.log_probability < answer.log_probability
    with pytest.raises(sworn.Rejected, match="only scores a given text"):
        sworn.verify(key.commitment, answer.proof, PROMPT)


def test_a_certificate_has_the_answers_to_just_its_requests(key, tmp_path):
    requests = [{"prompt": PROMPT, "score": " wind"}, {"prompt": [5, 6], "max_new_tokens": 2}]
    path, expected = tmp_path / "c", [key.generate(**request) for request in requests]
    assert key.certify(requests, path) == expected
    assert sworn.verify_certificate(key.commitment, path, requests) == expected
    for others in [requests[::-1], requests[:1]]:
        with pytest.raises(sworn.Rejected):
            sworn.verify_certificate(key.commitment, path, others)
    with pytest.raises(sworn.RequestError, match="request 2"):
        key.certify([requests[0], {"prompt": [99_999]}], path)
    assert sworn.verify_certificate(key.commitment, path) == expected
