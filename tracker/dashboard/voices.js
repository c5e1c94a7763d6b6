// The Voices view: a heat map of who may be taken for whom.

import * as api from "./api.js";
import { $, complain, element } from "./dom.js";
import { roster } from "./roster.js";

const MOST_REMARKS = 8;

let loading, outdated;

const heading = (scope, name) => element("th", { scope, title: name }, element("bdi", {}, name));

function drawMap({ voices, pairs, mapped, chances }) {
  const names = new Map(voices.map((voice) => [voice.speaker_id, voice.speaker]));
  const least = pairs.at(-1)?.chance ?? Infinity;
  const cell = (talker, other, chance) => {
    if (talker === other) return element("td", {});
    const percent = Math.round(100 * chance);
    const title = `${names.get(talker)} taken for ${names.get(other)}: ${percent}%`;
    const made = element("td", { title, className: chance >= least ? "risky" : "" }, percent);
    made.style.setProperty("--heat", `${Math.min(75, 250 * chance)}%`);
    return made;
  };
  const row = (id, at) => element("tr", {}, heading("row", names.get(id)), ...mapped.map((other, to) => cell(id, other, chances[at][to])));
  $("#map table").replaceChildren(
    element("thead", {}, element("tr", {}, element("td", {}), ...mapped.map((id) => heading("col", names.get(id))))),
    element("tbody", {}, ...mapped.map(row)),
  );
  $("#map-legend span").textContent = voices.length > mapped.length ? `These are the ${mapped.length} most at risk, of ${voices.length}.` : "";
}

function draw(risks) {
  const few = risks.voices.length < 2;
  const remarks = risks.voices.map((voice) => voice.remarks.map(({ message }) => message).join(" ")).filter(Boolean);
  const lines = remarks.slice(0, MOST_REMARKS).map((message) => element("li", { className: "note" }, message));
  const calm = (text) => lines.push(element("li", { className: "note calm" }, text));
  if (remarks.length > MOST_REMARKS) calm(`And ${remarks.length - MOST_REMARKS} more, which \`tracker voices\` lists.`);
  if (!few && !risks.pairs.length) calm("No pair is at risk.");
  $("#remarks").replaceChildren(...lines);
  $("#map").hidden = $("#map-legend").hidden = few;
  $("#too-few").hidden = !few;
  drawMap(risks);
}

/** One request at a time, however fast the roster changes. */
export async function showVoices() {
  outdated = !$("#voices-view").hidden;
  while (outdated && !loading) {
    [outdated, loading] = [false, true];
    await api.get("voices").then(draw, complain);
    loading = false;
  }
}

roster.addEventListener("change", showVoices);
