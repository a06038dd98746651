// The turns page: the latest questions of all platforms, and one turn in full.

import { promptMessage } from "./dialogs.js";
import { byId, counted, dollars, h, icon, number, when } from "./dom.js";
import { callRow } from "./items.js";
import { ask } from "./server.js";

const [form, results] = byId("turns-page").children;
const joined = (parts) => parts.filter(Boolean).join(" · ");
let latest;

// Without an id, the list.
export async function showTurns(id) {
  form.hidden = Boolean(id);
  form.oninput = () => showTurns();
  results.replaceChildren();
  const asked = (latest = id ? ask(`turn?${new URLSearchParams({ id })}`) : askForPage());
  const data = await asked;
  if (asked !== latest) return;
  const parts = id ? [h("a", { href: "#turns" }, "All turns"), data && wholeTurn(data)] : [data && list(data)];
  results.replaceChildren(...parts.flat().filter(Boolean));
}

function askForPage(before) {
  const query = new URLSearchParams(new FormData(form));
  if (before) query.set("before", before);
  return ask(`turns?${query}`);
}

function list({ turns, has_more }) {
  if (!turns.length) {
    return h("p", { class: "nothing" }, form.elements.down.checked ? "No answer has a thumb down." : "Nothing has been asked yet.");
  }
  const rows = h("ol", { class: "turns" }, turns.map(row));
  const older = h("button", { class: "older", "data-online": "" }, "Older turns");
  let oldest = turns.at(-1).id;
  older.onclick = async () => {
    const before = oldest;
    const page = await askForPage(before);
    if (!page || before !== oldest) return;
    rows.append(...page.turns.map(row));
    oldest = page.turns.at(-1)?.id;
    older.hidden = !page.has_more;
  };
  return [rows, has_more && older];
}

const row = (turn) =>
  h("li", {},
    h("a", { href: `#turns/${turn.id}` },
      turn.hidden ? h("i", {}, turn.hidden) : h("b", { dir: "auto" }, turn.question || "(only a file)"),
      h("span", { class: "marks" }, thumbCount("up", turn.thumbs_up), thumbCount("down", turn.thumbs_down), status(turn)),
      h("small", {}, joined([`#${turn.id}`, when(turn.at), asker(turn)])),
      h("small", {}, joined([took(turn), turn.cost !== null && dollars(turn.cost)]))));

const asker = ({ name, user, channel }) => `${name || user} in ${channel}`;
const took = ({ seconds }) => seconds !== null && `${seconds.toFixed(2)} s`;
const status = ({ status }) => h("mark", { class: { answered: "ok", failed: "error" }[status] ?? "" }, status);

const thumbCount = (thumb, count) =>
  count > 0 && h("span", { class: `thumb ${thumb}`, role: "img", "aria-label": `${count} ${thumb}` }, icon("thumb"), `${count}`);

function wholeTurn(turn) {
  const figure = (label, value, aside) => h("div", {}, h("dt", {}, label), h("dd", {}, value || "unknown", aside && h("small", {}, aside)));
  const feedback = ({ user, thumb }) => h("span", { class: `thumb ${thumb}` }, icon("thumb"), `${thumb} from ${user}`);
  return [
    h("header", { class: "turn-head" },
      h("h2", {}, `Turn ${turn.id}`), status(turn),
      h("small", {}, joined([when(turn.at), asker(turn), turn.model])),
      turn.feedback.map(feedback)),
    h("dl", { class: "totals" },
      figure("Took", took(turn) || (turn.seconds === null && "not over")),
      figure("Cost", dollars(turn.cost)),
      figure("Input tokens", turn.model && number(turn.input_tokens), turn.model && `${number(turn.cached_tokens)} cached`),
      figure("Output tokens", turn.model && number(turn.output_tokens))),
    ...(turn.hidden ? [h("p", { class: "nothing" }, `No text is shown. ${turn.hidden}`)] : content(turn)),
  ];
}

function content(turn) {
  const part = (heading, ...children) => h("section", { class: "turn-part" }, h("h3", {}, heading), ...children);
  const text = (value) => h("p", { class: "said", dir: "auto" }, value);
  const notice = (sentence) => h("p", { class: "notice" }, sentence);
  const isExact = turn.prompt.length > 0 && !turn.prompt_differences.length;
  return [
    turn.restricted && notice(turn.restricted),
    part(turn.edited ? "Question (edited since)" : "Question", text(turn.question || "(only a file)")),
    turn.calls.length > 0 && part("Calls", h("div", { class: "calls" }, turn.calls.map(call))),
    part("Answer", text(turn.text || "(none)"), turn.notices.map(notice),
      !turn.restricted && turn.text && h("small", {}, "To make it a case for evaluation: ", h("code", {}, `chatops case ${turn.id}`))),
    ...turn.feedback.filter(({ comment }) => comment).map(({ user, comment }) => part(`Comment from ${user}`, text(comment))),
    part("Prompt of the last request, rebuilt",
      isExact && h("small", {}, "Its text is exactly what was sent."),
      turn.prompt_differences.map(notice),
      turn.prompt.length > 0 && h("div", { class: "messages" }, turn.prompt.map(promptMessage)),
      turn.tools.length > 0 && h("small", {}, `${counted(turn.tools.length, "tool")} offered: ${turn.tools.join(", ")}`)),
  ];
}

const call = ({ name, arguments: values, outcome, result, seconds }) =>
  callRow({ name, arguments: JSON.stringify(values, null, 2), status: outcome, result, seconds });
