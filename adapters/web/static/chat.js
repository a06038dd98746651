// The chat page: keeps the conversation up to date, and takes what the person types.

import { byId, h, icon } from "./dom.js";
import { drawItem } from "./items.js";
import { ask, follow } from "./server.js";

const [log, scroller, text, voice, composer] = ["log", "scroller", "text", "voice", "composer"].map(byId);
const shown = new Map(); // by item id: its article, whether it is being written, how many sentences have passed
const attached = new Map(); // by chip: the file
let thread, switching;

export function startChat() {
  keepAtEnd();
  follow(take);
  composer.onsubmit = (event) => (event.preventDefault(), send());
  text.onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) event.preventDefault(), send();
  };
  text.onpaste = ({ clipboardData }) => clipboardData.types.includes("text/plain") || attach(clipboardData.files);
  addEventListener("keydown", ({ key }) => key === "Escape" && !byId("prompt").open && stop());
  byId("stop").onclick = () => (stop(), text.focus());
  byId("new").onclick = () => (ask("new", {}), text.focus());
  byId("starters").onclick = ({ target }) => target.value && (ask("say", { text: target.value }), text.focus());
  byId("modes").onchange = ({ target }) => (switching = ask("streaming", { streaming: target.value }));
  byId("attach").onclick = () => byId("picker").click();
  byId("picker").onchange = ({ target }) => (attach(target.files), (target.value = ""));
  voice.disabled = !window.speechSynthesis;
  voice.onclick = () => {
    voice.ariaChecked = voice.ariaChecked !== "true";
    hush();
  };
}

function take(update, first) {
  if (first) introduce(update.user);
  if (update.thread !== thread) {
    thread = update.thread;
    shown.clear();
    log.replaceChildren();
    hush();
  }
  composer.elements.streaming.value = update.streaming;
  for (const item of update.items) {
    const { article, heard = 0 } = shown.get(item.id) ?? { article: log.appendChild(h("article", { class: item.kind })) };
    const sentences = item.spoken ?? [];
    drawItem(article, item);
    if (!first && voice.ariaChecked === "true") {
      for (const sentence of sentences.slice(heard)) speechSynthesis.speak(new SpeechSynthesisUtterance(sentence));
    }
    shown.set(item.id, { article, heard: Math.max(heard, sentences.length), writing: item.kind === "answer" && item.open });
  }
  const busy = [...shown.values()].some(({ writing }) => writing);
  byId("stop").hidden = !busy;
  byId("new").disabled = busy;
}

async function introduce(user) {
  const about = await ask("about");
  if (!about) return;
  const names = about.withheld.slice(0, 8).join(", ") + (about.withheld.length > 8 ? " and more" : "");
  byId("who").textContent = user;
  byId("model").textContent = `Model: ${about.model}`;
  byId("withheld").textContent = names && `Not offered here, because somebody else would have to approve: ${names}.`;
}

async function send() {
  const [typed, chips] = [text.value, [...byId("attached").children]];
  if (!typed.trim() && !chips.length) return;
  text.value = "";
  hush();
  scroller.scrollTop = scroller.scrollHeight;
  const upload = (file) => ask(`files?name=${encodeURIComponent(file.name)}`, file);
  const files = [];
  await switching;
  for (const chip of chips) {
    files.push(await upload(attached.get(chip)));
    if (!files.at(-1)) break;
  }
  if (files.every(Boolean) && (await ask("say", { text: typed, files: files.map(({ id }) => id) }))) chips.forEach(detach);
  else text.value = typed + text.value;
}

function attach(files) {
  for (const file of files) {
    const attributes = { type: "button", class: "chip", "aria-label": `Remove ${file.name}`, onclick: () => detach(chip) };
    const chip = byId("attached").appendChild(h("button", attributes, h("span", {}, file.name), icon("close")));
    attached.set(chip, file);
  }
  text.focus();
}

function detach(chip) {
  attached.delete(chip);
  chip.remove();
}

function stop() {
  hush();
  if (byId("stop").hidden) return;
  for (const entry of shown.values()) entry.heard = Infinity; // nor the half sentence that it ends on
  ask("stop", {});
}

const hush = () => window.speechSynthesis?.cancel();

// Follows the answer as it grows, until the person scrolls back.
function keepAtEnd() {
  let [following, last] = [true, 0];
  scroller.onscroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    following = scrollHeight - scrollTop - clientHeight < 40 || (following && scrollTop >= last);
    last = scrollTop;
  };
  const observer = new ResizeObserver(() => following && (scroller.scrollTop = scroller.scrollHeight));
  observer.observe(log);
  observer.observe(scroller);
}
