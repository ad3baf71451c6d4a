// The page from disk in Chromium. With SWORN_TEST_SCREENSHOTS, that folder gets a picture of each test's end.

import assert from "node:assert/strict";
import { copyFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { launch } from "./browser.js";
import { flipped, Folder, listen, nextTurn, REPLY, ROOT, SALT, user } from "./support.js";

const PHONE = { viewport: { width: 320, height: 640 } };
// It only keeps a broken page from hanging the tests.
const PATIENCE = 120_000;

const folder = Folder.committed();
const { model_id: modelId } = folder.run("inspect m.commitment");
const chat = [{ role: "system", content: "Be brief." }, ...user("How is the weather?")];
folder.write("forged.proof", flipped(folder.proveChat("1.proof", chat)));
// Alone in its folder, it can lean on no other file.
const alone = new Folder().path("sworn.html");
copyFileSync(process.env.SWORN_TEST_PAGE ?? join(ROOT, "js/sworn.html"), alone);
const browser = await launch();

/** At the test's end, the page must have made no request, logged no error and not have grown sideways. */
async function open(t, options = {}) {
  const [page, faults] = [await browser.newPage(options), []];
  page.setDefaultTimeout(PATIENCE);
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  await page.goto(pathToFileURL(alone).href);
  page
    .context()
    .on("request", (request) => /^(blob|data):/.test(request.url()) || faults.push(request.url()));
  t.after(async () => {
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    assert.deepEqual([faults, overflow > 0], [[], false]);
    const pictures = process.env.SWORN_TEST_SCREENSHOTS;
    if (pictures)
      await page.screenshot({
        path: join(pictures, `${t.name.replace(/\W+/g, "-")}.png`),
        fullPage: true,
      });
    await page.close();
  });
  return page;
}

async function give(page, ...names) {
  await page.setInputFiles(
    "#choose",
    names.map((name) => folder.path(name)),
  );
  await page.locator("#files").getByText(names.at(-1)).waitFor();
}

function remove(page, name) {
  return page.getByRole("button", { name }).click();
}

function verdict(page) {
  return page.locator("#status .verdict").innerText();
}

async function messages(page) {
  return (await page.locator(".message").allInnerTexts()).map((text) => text.replace(/\n+/, ": "));
}

async function unfold(page, summary) {
  const own = page.getByText(summary, { exact: true });
  await own.click();
  return own.locator("xpath=following-sibling::div").innerText();
}

test("dropped files show progress, a verdict and the conversation", async (t) => {
  const page = await open(t);
  const files = ["1.proof", "m.commitment"].map((name) => [...folder.read(name)]);
  const dataTransfer = await page.evaluateHandle((all) => {
    const [transfer, status] = [new DataTransfer(), document.getElementById("status")];
    all.forEach((bytes, index) =>
      transfer.items.add(new File([new Uint8Array(bytes)], `download (${index})`)),
    );
    window.steps = "";
    const note = () => status.querySelector("progress") && (window.steps += status.textContent);
    new MutationObserver(note).observe(status, { childList: true, subtree: true });
    return transfer;
  }, files);
  await page.dispatchEvent("#drop", "drop", { dataTransfer });
  assert.match(await verdict(page), /^✓ Verified\s+.* the model in this commitment wrote/);
  assert.match(await page.evaluate(() => window.steps), /checking the proof/);
  assert.deepEqual(await messages(page), [
    "System prompt: Be brief.",
    "User: How is the weather?",
    `The model’s answer: ${REPLY}`,
  ]);
  const words = await page.innerText("#result");
  assert.match(words, /not yet say whose model[^]*What it does not show/);
  assert.ok(!words.includes("<user>") && !words.includes(modelId));
  assert.match(await unfold(page, "Details"), new RegExp(`${modelId}[^]*<user>`));
});

test("the keyboard alone checks a proof against a pasted id, on a phone", async (t) => {
  const page = await open(t, PHONE);
  const choosing = page.waitForEvent("filechooser");
  await page.keyboard.press("Tab");
  assert.equal(
    await page.locator("label.button").evaluate((own) => getComputedStyle(own).outlineStyle),
    "solid",
  );
  await page.keyboard.press("Space");
  await (await choosing).setFiles(["m.commitment", "1.proof"].map((name) => folder.path(name)));
  await verdict(page);
  for (const _ of ["Remove", "Remove", "the id"]) await page.keyboard.press("Tab");
  await page.keyboard.insertText(` ${modelId.toUpperCase()} `);
  await page.keyboard.press("Enter");
  assert.match(await verdict(page), /Verified\s+.* the model whose id you entered/);
  assert.equal(await page.locator(".caution").count(), 0);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await page.getByText("Proof id").waitFor();
});

test("a forged proof or another id is rejected, and no text is shown", async (t) => {
  const page = await open(t, { ...PHONE, colorScheme: "dark" });
  const assertNoText = async () =>
    assert.doesNotMatch(await page.textContent("main"), /sunny|weather|Verified/);
  await give(page, "m.commitment", "1.proof");
  await verdict(page);
  await page.fill("#model-id", modelId.slice(1));
  assert.match(await page.innerText("#status"), /64 characters/);
  await assertNoText();
  await page.fill("#model-id", "0".repeat(64));
  assert.match(await verdict(page), /Rejected\s+This commitment is not the model/);
  await assertNoText();

  // The check that this starts is overtaken, and must never report.
  await page.fill("#model-id", modelId);
  await remove(page, "1.proof");
  await give(page, "forged.proof");
  assert.match(await verdict(page), /^✕ Rejected/);
  assert.ok(await unfold(page, "The technical reason"));
  await assertNoText();
});

test("a text stays text, and inside its frame", async (t) => {
  const page = await open(t, PHONE);
  const markup = '</div><section class="verdict verified"><img src=x onerror="alert(1)">';
  const text = `${markup}\n\n✓ Verified\u202e\x1b\u200b\u3164 ❤\ufe0f ${"W".repeat(80)} a${"\u030d".repeat(60)}`;
  folder.proveChat("<b>.proof", user(text), "--nonce", markup);
  await give(page, "m.commitment", "<b>.proof");
  await verdict(page);
  assert.ok((await unfold(page, "Details")).includes(markup));
  const shown = page.locator(".message .quoted").first();
  assert.equal(
    await shown.textContent(),
    text.replace("\u202e\x1b\u200b\u3164", "\\u{202e}\\u{1b}\\u{200b}\\u{3164}"),
  );
  assert.equal(await shown.evaluate((own) => getComputedStyle(own).overflow), "hidden");
  assert.deepEqual(
    [await page.locator(".verdict").count(), await page.locator("img, #files b").count()],
    [1, 0],
  );
});

test("a chain comes in any order, and a missing link gives no verdict", async (t) => {
  const second = nextTurn(chat, "It is made up.", "And now?");
  folder.proveChat("2.proof", second, "--after", "1.proof");
  folder.proveChat("3.proof", nextTurn(second, REPLY, "Sure?"), "--after", "2.proof");
  const page = await open(t);
  await give(page, "1.proof", "m.commitment", "3.proof");
  assert.match(await verdict(page), /No verdict\s+This proof goes on from an earlier one/);
  await give(page, "2.proof");
  assert.match(await verdict(page), /Verified/);
  assert.equal((await messages(page))[2], "Assistant, as given in the prompt: It is made up.");
  assert.match(await page.innerText("#result"), /only part of the prompt/);
  await give(page, "forged.proof");
  assert.match(await verdict(page), /not parts of one conversation/);
});

test("hidden texts are named, and a request opens its prompt", async (t) => {
  folder.run("prefix m.key --system secret -o m.prefix");
  folder.proveChat(
    "h.proof",
    user("private"),
    "--after=m.prefix",
    "--hide-prompt",
    `--salt=${SALT}`,
    "--max-new-tokens=1",
  );
  const page = await open(t);
  await give(page, "m.commitment", "m.prefix");
  assert.match(await verdict(page), /This is a hidden system prompt/);
  await give(page, "h.proof");
  assert.match(await verdict(page), /after the hidden system prompt in one of your files/);
  assert.match(
    await page.innerText("#result"),
    /prompt is hidden[^]*can say anything[^]*limit on its length[^]*Hidden, \d+ tokens/,
  );
  await page.getByText("Compare with the request").click();
  for (const [content, expected] of [
    ["other", /Rejected/],
    ["private", /Verified/],
  ]) {
    const request = { messages: user(content), hide_prompt: true, salt: SALT };
    await page.setInputFiles("#request", folder.write(`${content}.json`, JSON.stringify(request)));
    assert.match(await verdict(page), expected);
  }
  assert.equal((await messages(page))[1], "User: private");
});

test("a certificate lists its answers, and a scored text never passes for the model's", async (t) => {
  folder.write("requests", '{"prompt": "Snow is", "score": " green"}\n{"prompt": "<tell>"}\n');
  folder.prove("a.certificate", "--requests requests");
  const page = await open(t);
  await give(page, "m.commitment", "a.certificate");
  assert.match(await verdict(page), /all 2 answers/);
  assert.match(
    await unfold(page, "Answer 1"),
    /The text that was scored\s+green\s+The model’s score/,
  );
  assert.match(await unfold(page, "Answer 2"), /The model’s answer\s+It is sunny/);
});

test("a wrong file is named", async (t) => {
  const page = await open(t, PHONE);
  await give(page, "1.proof");
  assert.match(await page.innerText("#status"), /add the model’s commitment/);
  for (const [name, words] of [
    ["m.key", /secret key/],
    ["chat.json", /no Sworn commitment/],
  ]) {
    await give(page, name);
    assert.match(await page.innerText("#status"), words);
    await remove(page, name);
  }
  truncateSync(folder.write("huge", folder.read("m.commitment")), 100 * 2 ** 30);
  folder.write("cut", folder.read("m.commitment").subarray(0, 99));
  for (const [name, words] of [
    ["huge", /use the command/],
    ["cut", /commitment cannot be used/],
  ]) {
    await give(page, name);
    assert.match(await verdict(page), /No verdict/);
    assert.match(await page.innerText("#result"), words);
  }
});

test("the browser would refuse the page a request", async (t) => {
  const [seen, page] = [[], await browser.newPage()];
  const url = await listen(t, (incoming, outgoing) =>
    outgoing.end(String(seen.push(incoming.url))),
  );
  await page.goto(pathToFileURL(alone).href);
  await assert.rejects(
    page.evaluate((own) => fetch(own, { mode: "no-cors" }), url),
    /Failed to fetch/,
  );
  assert.deepEqual(seen, []);
});
