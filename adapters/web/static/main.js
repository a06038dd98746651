// Takes the token from the link, and shows the page that the address names.

import { startChat } from "./chat.js";
import { byId } from "./dom.js";
import { showRecords } from "./records.js";

function navigate() {
  if (location.hash.startsWith("#token=")) {
    localStorage.token = location.hash.slice("#token=".length);
    history.replaceState(null, "", "#chat");
  }
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === current ? "page" : null;
    byId(`${link.hash.slice(1)}-page`).hidden = link !== current;
  }
  const page = (document.body.dataset.page = current.hash.slice(1));
  page === "chat" ? byId("text").focus() : showRecords(page);
}

addEventListener("hashchange", navigate);
navigate();
startChat();
