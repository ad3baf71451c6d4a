"""Proofs that continue earlier ones."""

import dataclasses
import pickle

import pytest

import sworn

OPTIONS = {"max_new_tokens": 2, "ignore_eos": True, "temperature": 1, "seed": 1}


@pytest.fixture(scope="module")
def turns(key):
    """Three answers, each proved and verified after the one before."""
    ids, turns, last = [], [], None
    for question in [[5, 6], [7], [8, 9]]:
        ids = ids + question
        proof = key.prove(ids, after=last, **OPTIONS)
        last = sworn.verify(key.commitment, proof, ids, after=last, **OPTIONS)
        turns.append(last)
        ids = ids + last.completion_ids
    return turns


def test_a_verified_answer_stands_for_its_chain(key, turns):
    assert [turn.reused_tokens for turn in turns] == [0, 3, 6]
    ids = [turn.proof.id for turn in turns]
    assert [turn.earlier_proof_id for turn in turns] == [None, *ids[:2]]
    assert all(turn == key.generate(turn.prompt_ids, **OPTIONS) for turn in turns)


def test_links_are_objects_bytes_or_paths_in_any_order(key, turns, tmp_path):
    first, second, third = (tmp_path / name for name in "abc")
    for turn, path in zip(turns, [first, second, third], strict=True):
        turn.proof.save(path)
    for links in [[str(second), bytes(turns[0].proof)], iter([first, turns[1].proof])]:
        answer = sworn.verify(key.commitment, third, after=links)
        assert answer == turns[2] and answer.proof.id == turns[2].proof.id
    again = key.prove(turns[1].prompt_ids, after=first, **OPTIONS)
    assert sworn.verify(key.commitment, again, after=first) == turns[1]


def test_a_missing_link_is_named_and_a_copy_of_an_answer_is_only_its_proof(key, turns):
    first, second, third = turns
    copies = [pickle.loads(pickle.dumps(second)), dataclasses.replace(second), second.proof]
    for after, missing in [(None, second), (first, second), *((copy, first) for copy in copies)]:
        with pytest.raises(sworn.MissingLinkError, match=missing.proof.id) as error:
            sworn.verify(key.commitment, third.proof, after=after)
        assert error.value.proof_id == missing.proof.id


def test_what_cannot_be_continued_is_refused(key, other_key, turns, tmp_path):
    (path := tmp_path / "notes").write_text("no proof")
    for prover, after, cause in [
        (key, key.generate("a"), "has no proof"),
        (key, path, "to continue cannot be used"),
        (other_key, turns[0], "was made for model"),
    ]:
        with pytest.raises(sworn.RequestError, match=cause):
            prover.prove("a", after=after)
    with pytest.raises(sworn.Rejected, match="an earlier proof"):
        sworn.verify(key.commitment, turns[1].proof, after=bytes(turns[0].proof)[:-1])
    with pytest.raises(sworn.RequestError, match="leave out `after`"):
        sworn.ray.prove(key, "a", after=turns[0])
