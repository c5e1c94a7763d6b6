// Connects the views to the server's events, and switches between them.

import * as api from "./api.js";
import { $, $$, complain } from "./dom.js";
import { showHistory, showRetention } from "./history.js";
import { catchUp, takeStreamEvent, wantsEvidence } from "./live.js";
import { roster } from "./roster.js";
import { showVoices } from "./voices.js";

const VIEWS = ["live", "people", "voices", "history"];

let events;

function showView() {
  const view = VIEWS.find((name) => location.hash === `#${name}`) ?? "live";
  for (const name of VIEWS) $(`#${name}-view`).hidden = name !== view;
  for (const link of $$("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  if (view === "history") showHistory();
  showVoices();
}

/** Gives whether this browser may watch. If not, it shows the way in instead of the views. */
async function showHealth() {
  const { engine, notice, history_days, role, guarded } = await api.get("health");
  Object.assign($("#engine"), { textContent: `${engine} engine`, hidden: false });
  $("#builtin").hidden = engine !== "builtin";
  $("#notice").textContent = notice ?? "";
  showRetention(history_days);

  const admitted = role === "admin" || role === "view";
  document.body.dataset.role = role;
  $("main").hidden = !admitted;
  $("#sign-in").hidden = admitted;
  $("#sign-out").hidden = !(guarded && role);
  if (role === "stream") $("#sign-in .problem").textContent = "That token may only send audio.";
  if (!admitted) {
    events?.close();
    $("#link").hidden = true;
    $("#sign-in input").focus();
  }
  return admitted;
}

function showConnection(up) {
  Object.assign($("#link"), { textContent: "Reconnecting…", hidden: up });
  document.body.classList.toggle("offline", !up);
}

const refresh = () => Promise.all([showHealth(), roster.load(), catchUp()]).catch(complain);

function onEvent(event) {
  if (event.stream_id) takeStreamEvent(event);
  else if (event.type === "speaker") roster.apply(event);
  else if (event.code === "events_dropped") refresh();
  else if (event.code === "busy") complain(new Error(event.detail));
}

function watch() {
  events?.close();
  events = new api.Link("events", { frames: wantsEvidence() }, {
    onEvent,
    onOpen: () => refresh().then(() => showConnection(true)),
    onDown() {
      showConnection(false);
      showHealth().catch(() => {}); // the token may have been revoked
    },
  });
}

$("#show-evidence").addEventListener("change", watch);
addEventListener("hashchange", showView);
$("#sign-out").onclick = () => api.remove("session").then(() => location.reload(), complain);
$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  const refused = ({ code, message }) =>
    ($("#sign-in .problem").textContent = code === "unauthorized" ? "That token is not valid." : message);
  api.signIn($("#sign-in input").value.trim()).then(() => location.reload(), refused);
};

if (await showHealth().catch(() => true)) {
  showView();
  watch();
}
