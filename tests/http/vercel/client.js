// Calls onlevel with the defaults of Vercel's AI SDK, and prints what came back.
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, Output, streamText } from "ai";
import { z } from "zod";

const model = createOpenAI({ baseURL: process.argv[2], apiKey: "unused" })("onlevel-a1");
const call = { model, system: "Be brief.", temperature: 0, maxOutputTokens: 5, maxRetries: 0 };

const first = await generateText({ ...call, prompt: "Hello" });
let streamed = "";
for await (const piece of streamText({ ...call, prompt: "Hello" }).textStream) streamed += piece;

const turn = (content) => ({ role: "user", content });
const messages = [turn("Hello"), ...first.response.messages, turn("And then?")];
const second = await generateText({ ...call, messages });

const output = Output.object({ schema: z.object({ pet: z.enum(["cat", "dog"]) }) });
const quiz = await generateText({ ...call, maxOutputTokens: 60, prompt: "A pet?", output });

console.log(
  JSON.stringify({
    text: first.text,
    finishReason: first.finishReason,
    streamed,
    addedTokens: second.usage.inputTokens - first.usage.inputTokens,
    object: quiz.output,
  }),
);
