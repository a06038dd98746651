// Talks to `chatops web`, and says so when that fails.

import { byId } from "./dom.js";

const GONE = "The console cannot be reached. Is `chatops web` still running?";

export function complain(problem) {
  byId("trouble").textContent = problem;
}

export async function request(path, body) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${localStorage.token}` },
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => Promise.reject(new Error(GONE)));
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// Gives the JSON, or nothing if it failed.
export async function ask(path, body) {
  try {
    const answer = await (await request(path, body)).json();
    if (body) complain("");
    return answer;
  } catch (error) {
    complain(error.message);
  }
}

// Calls `take(update, first)` for ever. The first update of each connection holds the whole conversation.
export async function follow(take) {
  for (;;) {
    try {
      const reader = (await request("events")).body.pipeThrough(new TextDecoderStream()).getReader();
      complain("");
      for (let rest = "", count = 0, chunk; !(chunk = await reader.read()).done; ) {
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop();
        for (const line of lines) take(JSON.parse(line), !count++);
      }
    } catch (error) {
      complain(error.name === "Error" ? error.message : GONE);
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
