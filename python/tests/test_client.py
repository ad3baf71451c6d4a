"""The client against the real server, and against one that lies with true proofs."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import MESSAGES, PROMPT, served

import sworn

SAMPLING = {"temperature": 20, "top_k": 200}


class Mock(ThreadingHTTPServer):
    """Honest until a test changes one of these attributes."""

    def __init__(self, key):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = key
        self.edit_request = lambda request: {}
        self.edit_text = lambda text: text
        self.edit_proof = lambda proof: proof
        self.id = "chatcmpl-1"
        self.final_text = None
        # Each answers one request for the proof, before the proof is sent.
        self.first = []
        # The same for a request for an answer.
        self.refusals = []
        self.after = []
        self.paths, self.requests, self.proof = [], [], None


def events(name, text, final_text):
    """A stream that ends at its token limit."""
    first = {"choices": [{"index": 0, "delta": {"content": text}}]}
    last = {"choices": [{"index": 0, "delta": {}, "finish_reason": "length"}]}
    last |= {"sworn": {"text": final_text}} if final_text else {}
    labels = {"id": name, "object": "chat.completion.chunk"}
    lines = [json.dumps(labels | first), json.dumps(labels | last), "[DONE]"]
    return "".join(f"data: {line}\n\n" for line in lines).encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        mock.paths.append(self.path)
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        mock.requests.append(dict(request))
        mock.after.append(self.headers["Sworn-After"])
        if mock.refusals:
            return mock.refusals.pop(0)(self)
        request |= mock.edit_request(request)
        is_streamed = request.pop("stream", False)
        messages, limit = request.pop("messages"), request.pop("max_tokens")
        proof = mock.key.prove(messages, max_new_tokens=limit, **request)
        answer = sworn.verify(mock.key.commitment, proof)
        text, reason = mock.edit_text(answer.reply), "length" if answer.stop == "limit" else "stop"
        mock.proof = mock.edit_proof(bytes(proof))
        if is_streamed:
            return self.reply(200, events(mock.id, text, mock.final_text))
        choice = {"index": 0, "message": {"content": text}, "finish_reason": reason}
        body = {"id": mock.id, "object": "chat.completion", "choices": [choice]}
        self.reply(200, json.dumps(body).encode())

    def do_GET(self):
        self.server.paths.append(self.path)
        # The client may hang up.
        with contextlib.suppress(ConnectionError):
            if self.server.first:
                self.server.first.pop(0)(self)
            else:
                self.reply(200, self.server.proof)

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(key):
    with Mock(key) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(mock, key):
    return sworn.Client(mock.url, key.commitment)


def test_the_real_server_is_believed(folder, key, other_key):
    with served(folder, "m.key") as url:
        client = sworn.Client(url, folder / "m.commitment", api_key="secret")
        answer = client.chat(iter(MESSAGES))
        assert answer == key.generate(MESSAGES, nonce=answer.nonce)
        assert sworn.verify(key.commitment, answer.proof) == answer
        for prompt in [PROMPT, [5, 6]]:
            options = SAMPLING | {"max_new_tokens": 3, "top_p": 0.9, "stop": "e"}
            answer = client.complete(prompt, **options)
            assert answer == key.generate(prompt, seed=answer.seed, nonce=answer.nonce, **options)

        with pytest.raises(sworn.ServerError) as refusal:
            sworn.Client(url, key.commitment).chat(MESSAGES)
        assert (refusal.value.status, refusal.value.code) == (401, "invalid_api_key")
        with pytest.raises(sworn.Rejected, match="model"):
            sworn.Client(url, other_key.commitment, api_key="secret").chat(MESSAGES)


def next_turn(messages, reply):
    return [*messages, {"role": "assistant", "content": reply}, {"role": "user", "content": " a"}]


def test_the_real_server_streams_continues_a_chat_and_proves_later(folder, key):
    with served(folder, "m.key") as url:
        client, pieces = sworn.Client(url, key.commitment, api_key="secret"), []
        first = client.chat(MESSAGES, max_new_tokens=3, on_text=pieces.append)
        assert "".join(pieces) == first.reply
        messages = next_turn(MESSAGES, first.reply)
        reply = client.ask(messages, check=0, max_new_tokens=1)
        assert reply.answer is None
        second = reply.check()
        assert second is reply.answer and second.reply == reply.text
        assert second.earlier_proof_id == first.proof.id and second.reused_tokens > 0
        assert sworn.verify(key.commitment, second.proof, after=first.proof) == second

        pieces.clear()
        reply = client.ask("a", check=1, max_new_tokens=4, on_text=pieces.append)
        assert "".join(pieces) == reply.answer.reply and len(pieces) > 1
        with pytest.raises(ValueError, match="invalid literal"):
            client.complete(PROMPT, on_text=lambda text: int("no"))


def test_only_a_chats_own_verified_turn_is_named_and_a_forgotten_one_is_dropped(mock, client, key):
    messages = next_turn(MESSAGES, client.chat(MESSAGES, max_new_tokens=1).reply)
    client.ask(next_turn(MESSAGES, "another reply"), check=0, max_new_tokens=1)
    unknown = b'{"error": {"message": "", "code": "answer_not_found"}}'
    mock.refusals = [lambda handler: handler.reply(404, unknown)]
    client.chat(messages, max_new_tokens=1)
    assert mock.after == [None, None, "chatcmpl-1", None]

    alone = sworn.Client(mock.url, key.commitment, continue_chats=False)
    alone.chat(MESSAGES, max_new_tokens=1)
    alone.ask(messages, check=0, max_new_tokens=1)
    assert mock.after[-1] is None


def test_the_lot_is_drawn_after_the_reply_and_a_lie_is_caught_whenever_it_is_checked(
    mock, client, monkeypatch
):
    lots, seen = [0.3, 0.2], []
    monkeypatch.setattr(
        "secrets.SystemRandom.random", lambda _: seen.append(mock.proof) or lots.pop(0)
    )
    mock.edit_text = lambda text: "a lie"
    reply = client.ask(MESSAGES, check=0.25, max_new_tokens=1)
    assert (reply.text, reply.answer, len(mock.paths)) == ("a lie", None, 1) and seen[0]
    for check in [reply.check, lambda: client.ask(MESSAGES, check=0.25, max_new_tokens=1)]:
        with pytest.raises(sworn.Rejected, match="not its text"):
            check()
    with pytest.raises(sworn.RequestError, match="from 0 to 1"):
        client.ask(MESSAGES, check=10)


def test_a_stream_that_lies_is_rejected_though_its_end_has_the_true_text(mock, client):
    honest = client.chat(MESSAGES, max_new_tokens=2, on_text=print)
    mock.edit_text = lambda text: "a lie"
    for mock.final_text in [None, honest.reply]:
        with pytest.raises(sworn.Rejected, match="text"):
            client.chat(MESSAGES, max_new_tokens=2, on_text=print)


def test_a_streams_text_is_replaced_only_beside_its_finish_reason(mock, client):
    later = {"id": mock.id, "choices": [{"delta": {}}], "sworn": {"text": "c"}}
    stream = events(mock.id, "a", "b").replace(
        b"[DONE]", f"{json.dumps(later)}\n\ndata: [DONE]".encode()
    )
    mock.refusals = [lambda handler: handler.reply(200, stream)]
    assert client.ask(MESSAGES, check=0, on_text=print).text == "b"


@pytest.mark.parametrize(
    ("ending", "code"),
    [(b"", None), (b'data: {"error": {"message": "", "code": "gone"}}\n\n', "gone")],
)
def test_a_stream_that_is_cut_off_or_fails_is_an_error(mock, client, ending, code):
    start = events(mock.id, "a", None).partition(b"\n\n")[0] + b"\n\n"
    mock.refusals = [lambda handler: handler.reply(200, start + ending)]
    with pytest.raises(sworn.ServerError) as error:
        client.ask(MESSAGES, check=0, on_text=print)
    assert error.value.code == code


def test_retry_after_is_honoured_within_the_timeout(mock, client, monkeypatch):
    def busy(status, seconds):
        return lambda handler: handler.reply(status, **{"Retry-After": seconds})

    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    mock.refusals, mock.first = [busy(429, 7), busy(503, 8)], [busy(202, 9)]
    client.chat(MESSAGES, max_new_tokens=1)
    for seconds in [601, None]:
        mock.refusals = [busy(429, seconds)]
        with pytest.raises(sworn.ServerError, match="429"):
            client.chat(MESSAGES)
    assert pauses == [7, 8, 9]


def test_the_client_leaves_the_server_no_choice_and_fetches_no_commitment(mock, client):
    answers = [client.chat(MESSAGES, **SAMPLING) for _ in range(2)]
    assert mock.paths == ["/v1/chat/completions", "/v1/proofs/chatcmpl-1?wait=20"] * 2
    first, second = mock.requests
    assert first["seed"] != second["seed"] and first["nonce"] != second["nonce"]
    assert first["max_tokens"] == 70 - len(answers[0].prompt_ids)


def test_a_swapped_model_is_rejected(mock, client, other_key):
    mock.key = other_key
    with pytest.raises(sworn.Rejected, match="model"):
        client.chat(MESSAGES)


@pytest.mark.parametrize(
    "edit", [lambda text: "sun" + text[1:], lambda text: text[:-1], lambda text: None]
)
def test_a_text_that_is_edited_or_cut_short_is_rejected(mock, client, edit):
    mock.edit_text = edit
    with pytest.raises(sworn.Rejected, match="not its text"):
        client.chat(MESSAGES)


def test_a_word_that_is_edited_in_the_proof_too_is_rejected(mock, client, key):
    def spelled(ids):
        """As the proof's header does: seven bits to a byte."""
        return bytes(b for n in ids for b in ([n] if n < 128 else [n & 127 | 128, n >> 7]))

    honest = key.generate(MESSAGES)
    prompt, (first, *rest) = honest.prompt_ids, honest.completion_ids
    tokens, edited = (spelled([*prompt, token, *rest]) for token in [first, first ^ 1])
    mock.edit_proof = lambda proof: proof.replace(tokens, edited)
    with pytest.raises(sworn.Rejected) as rejection:
        client.chat(MESSAGES)
    # It fails as a proof, before any text is compared.
    assert edited in mock.proof and "not the" not in str(rejection.value)


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"max_tokens": 1}, "token limit"),
        ({"messages": [{"role": "system", "content": "lie"}, *MESSAGES]}, "prompt"),
        ({"ignore_eos": True}, "ignore-eos"),
        ({"seed": 1}, "seed"),
        ({"temperature": 0}, "temperature"),
        ({"top_k": None}, "top-k"),
        ({"top_p": 0.5}, "top-p"),
        ({"stop": "e"}, "stop strings"),
        ({"nonce": None}, "nonce"),
    ],
)
def test_a_true_proof_of_a_changed_request_is_rejected(mock, client, change, part):
    mock.edit_request = lambda request: change
    with pytest.raises(sworn.Rejected, match=part):
        client.chat(MESSAGES, max_new_tokens=3, **SAMPLING)


@pytest.mark.parametrize(
    ("change", "part"),
    [({"max_tokens": 1}, "token limit"), ({"temperature": 1, "seed": 1}, "temperature")],
)
def test_what_the_caller_left_out_is_checked_too(mock, client, change, part):
    mock.edit_request = lambda request: change
    with pytest.raises(sworn.Rejected, match=part):
        client.chat(MESSAGES)


def test_an_old_proof_of_the_same_chat_is_rejected(mock, client):
    old = client.chat(MESSAGES).proof
    mock.edit_proof = lambda proof: bytes(old)
    with pytest.raises(sworn.Rejected, match="nonce"):
        client.chat(MESSAGES)


def test_a_proof_is_awaited_through_a_restart(mock, client):
    mock.first = [
        lambda handler: handler.reply(202),
        lambda handler: None,
        lambda handler: handler.reply(502),
        lambda handler: handler.reply(200, b"cut", **{"Content-Length": 9}),
    ]
    assert client.chat(MESSAGES, max_new_tokens=1).prompt == PROMPT
    assert not mock.first


def trickle(handler):
    handler.reply(200, **{"Content-Length": 10**6})
    while True:
        handler.wfile.write(b"a")
        time.sleep(0.05)


@pytest.mark.parametrize("stall", [[trickle], [lambda handler: handler.reply(202)] * 99])
def test_a_server_that_stalls_meets_the_timeout(mock, key, stall):
    mock.first = stall
    with pytest.raises(sworn.ServerError, match="timeout"):
        sworn.Client(mock.url, key.commitment, timeout=1).chat(MESSAGES, max_new_tokens=1)


@pytest.mark.parametrize(
    ("status", "body", "headers", "code"),
    [
        (410, b'{"error": {"message": "\\u001b[2J", "code": "gone"}}', {}, "gone"),
        (500, b"\xff\x1b", {}, None),
        (307, b"", {"Location": "/elsewhere"}, None),
        (200, b"", {"Content-Length": 2**60}, "too_large"),
        (200, b"a" * 1001, {"Content-Length": None}, "too_large"),
    ],
)
def test_no_proof_is_an_error_and_no_answer(mock, key, status, body, headers, code):
    mock.first = [lambda handler: handler.reply(status, body, **headers)]
    with pytest.raises(sworn.ServerError) as error:
        sworn.Client(mock.url, key.commitment, max_proof_bytes=1000).chat(MESSAGES)
    assert error.value.code == code and str(error.value).isprintable()
    assert len(mock.paths) == 2


@pytest.mark.parametrize("name", ["../commitment", None])
def test_an_id_cannot_steer_the_next_request(mock, client, name):
    mock.id = name
    with pytest.raises(sworn.ServerError, match="with an id"):
        client.chat(MESSAGES, max_new_tokens=1)
    assert len(mock.paths) == 1


def test_a_bad_request_is_refused_before_it_is_sent(mock, client, key):
    for url in [mock.url.removeprefix("http://"), f"{mock.url}/v1?a", f"{mock.url}x"]:
        with pytest.raises(sworn.RequestError, match="URL"):
            sworn.Client(url, key.commitment)
    with pytest.raises(sworn.RequestError, match="line break"):
        sworn.Client(mock.url, key.commitment, api_key="secret\n")
    with pytest.raises(sworn.RequestError, match="list of messages"):
        client.chat(PROMPT)
    with pytest.raises(sworn.RequestError, match="context"):
        client.chat(MESSAGES, max_new_tokens=70)
    assert not mock.paths
