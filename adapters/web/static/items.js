// Draws what a conversation is made of: questions, answers and cards.

import { byId, counted, h, icon, redraw } from "./dom.js";
import { ask, complain, request } from "./server.js";

// Fills the article, and hides an answer that has nothing to show.
export function drawItem(article, item) {
  if (item.kind !== "answer") return redraw(article, [item], item.kind === "card" ? card : question);
  if (!article.firstChild) article.append(...["calls", "prose", "rest"].map((name) => h("div", { class: name })));
  const [calls, prose, rest] = article.children;
  const { open, files = [], notices = [], sources = [] } = item;
  redraw(calls, item.calls, call);
  redraw(prose, item.text, markup);
  redraw(rest, [open ? (item.status ?? "") : true], () => (open ? working(item.status) : ending(item)));
  article.ariaBusy = open;
  article.hidden = !open && ![item.calls, item.text, files, notices, sources].some((list) => list.length);
}

function markup(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, ...children] = node;
  const element = h(/^h[1-6]$/.test(tag) ? (tag < "h3" ? "h3" : "h4") : tag, attributes, children.map(markup));
  return tag === "table" ? h("div", { class: "table", tabindex: 0 }, element) : element;
}

const question = ({ text, files }) => h("div", {}, text && h("p", { dir: "auto" }, text), fileList(files));

const working = (status) => h("p", { class: "working" }, h("i"), h("i"), h("i"), h("span", {}, status));

const code = (text) => h("pre", { tabindex: 0 }, text);

function call({ name, arguments: values, result, running }) {
  const brief = values.replace(/^ *"(\w+)":/gm, "$1:").slice(1, -1);
  const outcome = result === null
    ? h("em", {}, running ? "running" : "not run")
    : h("span", {}, `→ ${result.slice(0, 200)}`);
  return h("details", {},
    h("summary", {}, icon("next"), h("b", {}, name), brief && h("span", {}, brief), outcome),
    h("dl", {},
      h("dt", {}, "Arguments"), h("dd", {}, code(values)),
      result !== null && [h("dt", {}, "Result"), h("dd", {}, code(result))]));
}

function ending(item) {
  const { files = [], notices = [], sources = [], prompt = [], tools, failed, pieces, streaming, first, seconds } = item;
  const unit = { none: "chunk", words: "word", sentences: "sentence" }[streaming];
  const timing = first !== undefined && `${counted(pieces, unit)} · first after ${first.toFixed(2)} s · `;
  return h("div", {},
    fileList(files),
    notices.map((notice) => h("p", { class: failed ? "notice failed" : "notice" }, notice)),
    sources.length > 0 && h("div", { class: "chips sources" },
      h("small", {}, "Sources"),
      sources.map(({ path, title, link }) =>
        h("a", { class: "chip", ...link }, icon("file"), h("span", {}, title), h("small", {}, path)))),
    prompt.length > 0 && h("footer", {},
      h("button", { class: "link", onclick: () => showPrompt(prompt, tools) }, "Prompt"),
      h("span", {}, timing, `${seconds.toFixed(2)} s in all`)));
}

const fileList = (files) => h("div", { class: "files" }, files.map(file));

function file({ id, name, description, size, image }) {
  const amount = size < 1000 ? counted(size, "byte") : `${Math.round(size / 1000).toLocaleString("en")} kB`;
  const link = h("a", { class: "chip", download: name }, icon("file"), h("span", {}, name), h("small", {}, amount));
  const figure = h("figure", {}, link);
  request(`files/${id}`).then(async (response) => {
    link.href = URL.createObjectURL(await response.blob());
    if (image) figure.prepend(h("img", { src: link.href, alt: description || name }));
  }).catch((error) => complain(error.message));
  return figure;
}

function card({ id, title, arguments: values, footer, open }) {
  const press = (approve) => () => {
    byId("text").focus();
    ask("press", { card: id, approve });
  };
  return h("section", { class: open ? "open" : "" },
    h("h3", {}, title),
    code(values),
    h("footer", {},
      h("span", {}, footer),
      open && [
        h("button", { onclick: press(false) }, "Deny"),
        h("button", { class: "primary", onclick: press(true) }, "Approve"),
      ]));
}

function showPrompt(messages, tools) {
  const json = (value) => JSON.stringify(value, null, 2);
  const message = ({ role, content, ...rest }) =>
    h("section", {},
      h("h3", {}, role),
      content && h("pre", {}, typeof content === "string" ? content : json(content)),
      Object.keys(rest).length > 0 && h("pre", {}, json(rest)));
  const tool = ({ function: { name, description, parameters } }) =>
    message({ role: "tool schema", content: `${name}: ${description}`, parameters });
  const raw = () => [h("pre", {}, json(tools.length ? { messages, tools } : { messages }))];
  const parts = () => [...messages.map(message), ...tools.map(tool)];
  const draw = (byId("raw").onchange = () => byId("messages").replaceChildren(...(byId("raw").checked ? raw() : parts())));
  draw();
  byId("close").onclick = () => byId("prompt").close();
  byId("prompt").showModal();
}
