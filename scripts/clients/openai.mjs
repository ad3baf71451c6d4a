import assert from "node:assert/strict";
import OpenAI from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { Forecast } from "./forecast.mjs";

const client = new OpenAI({ maxRetries: 0 });
const [model, messages] = ["smol", [{ role: "user", content: "Hi" }]];

const first = await client.responses.create({ model, input: "Hi" });
assert.equal(first.output_text, "It is sunny.");
console.log(first.id);

const cities = [];
const parameters = { type: "object", properties: { city: { type: "string" } } };
const weather = { name: "weather", parameters, parse: JSON.parse, function: ({ city }) => cities.push(city) };
const tools = [{ type: "function", function: weather }];
const loop = client.chat.completions.runTools({ model, messages, tools, stream: true });
assert.equal(await loop.finalContent(), "It is sunny.");
assert.deepEqual(cities, ["Oslo"]);
loop.allChatCompletions().forEach((completion) => console.log(completion.id));

const response_format = zodResponseFormat(Forecast, "forecast");
const chat = await client.chat.completions.parse({ model, messages, response_format });
Forecast.parse(chat.choices[0].message.parsed);
console.log(chat.id);

const text = { format: zodTextFormat(Forecast, "forecast") };
const streamed = await client.responses.stream({ model, input: "Hi", text }).finalResponse();
Forecast.parse(streamed.output_parsed);
console.log(streamed.id);
