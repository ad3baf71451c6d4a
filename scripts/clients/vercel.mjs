import assert from "node:assert/strict";
import { openai } from "@ai-sdk/openai";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { Forecast, Weather } from "./forecast.mjs";

const asked = { model: openai("smol"), prompt: "Hi", maxRetries: 0 };

const first = await generateText(asked);
assert.equal(first.text, "It is sunny.");
console.log(first.response.id);

async function callsATool(model) {
  const weather = tool({ inputSchema: Weather, execute: ({ city }) => `Sun in ${city}` });
  const loop = streamText({ ...asked, model, tools: { weather }, stopWhen: stepCountIs(3) });
  const steps = await loop.steps;
  assert.equal(steps[0].toolResults[0].output, "Sun in Oslo");
  assert.equal(steps[1].text, "It is sunny.");
  steps.forEach((step) => console.log(step.response.id));
}
await callsATool(asked.model);
await callsATool(openai.chat("smol"));

const schema = Forecast.extend({ note: z.string().max(20).optional(), pair: z.tuple([z.int(), z.boolean()]) });
const structured = await generateText({ ...asked, output: Output.object({ schema }) });
schema.parse(structured.output);
console.log(structured.response.id);
