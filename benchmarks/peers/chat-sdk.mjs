// Vercel's Chat SDK: each new mention gets the model's stream. The argument is "native" or "edits".
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { createSlackAdapter } from "@chat-adapter/slack";
import { createMemoryState } from "@chat-adapter/state-memory";
import { Chat } from "chat";
import OpenAI from "openai";

const { HOST, PORT, SLACK_API_URL, OPENAI_BASE_URL } = process.env;
const openai = new OpenAI({ baseURL: OPENAI_BASE_URL });
const slack = createSlackAdapter({ apiUrl: SLACK_API_URL, nativeStreaming: process.argv[2] === "native" });
const bot = new Chat({ userName: "bot", adapters: { slack }, state: createMemoryState() });

async function* answer(content) {
  const request = { model: "fake-model", messages: [{ role: "user", content }], stream: true };
  for await (const chunk of await openai.chat.completions.create(request)) {
    if (chunk.choices[0]?.delta.content) yield chunk.choices[0].delta.content;
  }
}

bot.onNewMention((thread, message) => thread.post(answer(message.text)));
await bot.initialize();

createServer(async (request, response) => {
  const { method, headers, url } = request;
  const event = new Request(`http://${HOST}${url}`, { method, headers, body: await buffer(request) });
  const reply = await bot.webhooks.slack(event);
  response.writeHead(reply.status).end(await reply.text());
}).listen(PORT, HOST);
