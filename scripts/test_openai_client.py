#!/usr/bin/env python3
"""Tests `sworn serve` with OpenAI's own client, and runs the client's example in docs/server.md.

Usage: test_openai_client.py SWORN_BINARY
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

import openai
from openai.types.chat import ChatCompletionMessageParam

ROOT = Path(__file__).resolve().parent.parent
SWORN = Path(sys.argv[1]).resolve()
API_KEY = "secret"
PROMPT = "the rain in the north"
MESSAGES: list[ChatCompletionMessageParam] = [{"role": "user", "content": PROMPT}]
# It only keeps a broken server from hanging the tests.
PATIENCE_SECONDS = 600


class Served(unittest.TestCase):
    def setUp(self) -> None:
        stack = ExitStack()
        self.addCleanup(stack.close)
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = self.folder / "model"
        shutil.copytree(ROOT / "crates/cli/tests/fixtures/gpt2-untied-f16", model)
        (model / "chat_template.jinja").write_text("{{ messages[0].content }}")
        # With no sampling secret, a seed gives one text in every run.
        self.output(str(SWORN), "commit", "model", "-o", "smol", "--public", "--device", "cpu")

        command = [str(SWORN), "serve", "smol.key", "--port", "0", "--device", "cpu", "--json"]
        environment = os.environ | {"SWORN_API_KEY": API_KEY}
        server = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.PIPE)
        stack.enter_context(server)
        stack.callback(server.kill)
        assert server.stdout is not None
        url = json.loads(server.stdout.readline())["url"]
        os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY=API_KEY)
        self.client = stack.enter_context(openai.OpenAI(base_url=url, max_retries=0))

    def output(self, *command: str) -> str:
        printed = subprocess.check_output(command, cwd=self.folder, timeout=PATIENCE_SECONDS)
        return printed.decode()

    def reply(self, *options: str) -> str:
        """What the command line generates, without the end token."""
        line = ["generate", "smol.key", "--prompt", PROMPT, "--device", "cpu", "--json", *options]
        completion: str = json.loads(self.output(str(SWORN), *line))["completion"]
        return completion.removesuffix("<end>")

    def test_the_model_is_listed(self) -> None:
        self.assertEqual([model.id for model in self.client.models.list()], ["smol"])

    def test_a_chat_comes_whole_or_streamed(self) -> None:
        chat, reply = self.client.chat.completions, self.reply()
        whole = chat.create(model="smol", messages=MESSAGES, top_p=1, n=1, user="u")
        self.assertEqual(whole.choices[0].message.content, reply)
        with chat.stream(
            model="smol", messages=MESSAGES, stream_options={"include_usage": True}
        ) as stream:
            pieces = [event.delta for event in stream if event.type == "content.delta"]
            final = stream.get_final_completion()
        self.assertEqual("".join(pieces), reply)
        self.assertEqual(final.choices[0].message.role, "assistant")
        self.assertEqual((final.choices[0].finish_reason, final.usage), ("stop", whole.usage))

    def test_a_sampled_completion_is_repeated_by_the_seed_that_it_returns(self) -> None:
        create = self.client.completions.create
        whole = create(model="smol", prompt=PROMPT, temperature=20, extra_body={"top_k": 200})
        seed = whole.model_dump()["sworn"]["seed"]
        reply = self.reply("--temperature", "20", "--top-k", "200", "--seed", str(seed))
        self.assertEqual(whole.choices[0].text, reply)
        chunks = create(
            model="smol",
            prompt=PROMPT,
            temperature=20,
            seed=seed,
            extra_body={"top_k": 200},
            stream=True,
        )
        pieces = [chunk.choices[0].text for chunk in chunks]
        self.assertEqual("".join(pieces), reply)
        self.assertGreater(len(pieces), 3)

    def test_top_p_and_stop_give_what_the_command_gives(self) -> None:
        chat = self.client.chat.completions
        sampled = chat.create(model="smol", messages=MESSAGES, temperature=2, top_p=0.9, seed=1)
        reply = self.reply("--temperature", "2", "--top-p", "0.9", "--seed", "1")
        self.assertEqual(sampled.choices[0].message.content, reply)
        reply = self.reply()
        stop = next(character for character in reversed(reply) if character != "\ufffd")
        (stopped,) = chat.create(model="smol", messages=MESSAGES, stop=[stop]).choices
        self.assertEqual(stopped.message.content, reply.partition(stop)[0])
        self.assertEqual(stopped.finish_reason, "stop")

    def test_refusals_are_the_clients_own_exceptions(self) -> None:
        with self.assertRaises(openai.BadRequestError) as refusal:
            self.client.chat.completions.create(model="smol", messages=MESSAGES, n=2)
        self.assertEqual(refusal.exception.param, "n")
        with self.assertRaises(openai.APIStatusError) as too_large:
            self.client.chat.completions.create(model="smol", messages=MESSAGES, user="u" * 2**22)
        self.assertEqual(too_large.exception.status_code, 413)
        with self.assertRaises(openai.AuthenticationError):
            self.client.with_options(api_key="other").models.list()

    def test_the_manuals_example_gets_a_proof_that_verifies(self) -> None:
        manual = (ROOT / "docs/server.md").read_text(encoding="utf-8")
        _, ask, verify = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)
        self.output(sys.executable, "-c", ask)
        verdict = self.output("sh", "-c", verify.replace("sworn", '"$0"', 1), str(SWORN))
        self.assertIn("Verified", verdict)


if __name__ == "__main__":
    # The server is on loopback, so no proxy is to see these requests.
    os.environ.update(no_proxy="127.0.0.1", NO_PROXY="127.0.0.1")
    unittest.main(argv=sys.argv[:1], warnings="ignore")
