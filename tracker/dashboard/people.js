// The People view, and everything that changes a person.

import * as api from "./api.js";
import { ask } from "./ask.js";
import { $, $$, copyOf, element, showAdvice } from "./dom.js";
import { enrol } from "./enrol.js";
import { paint, roster } from "./roster.js";
import { useMicrophone } from "./sources.js";

const MOST_SHOWN = 60;

const spoken = ({ speech_seconds }) => `${speech_seconds.toFixed(1)} s of speech`;

/** Shows a change at once, rather than when its event comes. */
function adopt(speaker) {
  if (speaker) roster.apply({ change: "changed", speaker });
  return speaker;
}

const announce = (speaker, more) =>
  ask({ title: `${speaker.name} is enrolled`, hint: `From ${spoken(speaker)}.`, advice: speaker.advice, button: "Done", ...more });

async function enrolSomeone() {
  const first = roster.people.size === 0 && !$("#streams").childElementCount;
  const speaker = adopt(await enrol());
  if (speaker) announce(speaker, first && { button: "Try it: use my microphone", back: "Not now", action: useMicrophone });
}

async function addClip(person) {
  const speaker = adopt(await enrol(person));
  if (speaker?.advice.length) announce(speaker);
}

export async function nameStranger(streamId, stranger) {
  let doubted;
  const naming = ask({
    title: `Who is ${stranger}?`,
    hint: "They are enrolled from what was just heard, so ask them first. Pick somebody already enrolled to add it to their clips.",
    field: "Name",
    suggestions: roster.sorted().map(({ name }) => name),
    button: "Enrol",
    action(name) {
      const known = roster.named(name);
      const who = known ? { speaker_id: known.id } : { name };
      return api.post(`streams/${streamId}/strangers`, { stranger, ...who, force: name === doubted }).catch((error) => {
        if (!["different_voice", "second_voice"].includes(error.code)) throw error;
        doubted = name;
        if (error.code === "second_voice") throw new Error("This seems to be two people. If it is one, press Enrol again.");
        throw new Error(`This does not sound like ${known.name}. If it is, press Enrol again.`);
      });
    },
  });
  const speaker = adopt(await naming);
  if (speaker?.advice.length) announce(speaker);
  return speaker;
}

const rename = ({ id, name }) =>
  ask({
    title: `Rename ${name}`,
    field: "Name",
    value: name,
    button: "Rename",
    action: (name) => api.patch(`speakers/${id}`, { name }).then(adopt),
  });

const erase = (speaker) =>
  ask({
    title: `Delete ${speaker.name}?`,
    hint: "Their clips, their voiceprint and their turns in the history are erased for good.",
    button: "Delete",
    danger: true,
    action: () => api.remove(`speakers/${speaker.id}`).then(() => roster.apply({ change: "removed", speaker })),
  });

const removeClip = ({ id, name }, clip, label) =>
  ask({
    title: `Remove ${label.toLowerCase()} of ${name}?`,
    hint: "It is erased for good.",
    button: "Remove",
    danger: true,
    action: () => api.remove(`speakers/${id}/samples/${clip.id}`).then(adopt),
  });

function clipRow(person, clip, label) {
  const notes = clip.advice.map(({ code }) => code.replace("_", " "));
  const row = element("li", {}, [label, spoken(clip), ...notes].join(" · "));
  if (person.samples.length > 1) {
    const onclick = () => removeClip(person, clip, label);
    const button = element("button", { className: "small quiet", ariaLabel: `Remove ${label}`, onclick }, "Remove");
    button.dataset.admin = "";
    row.append(button);
  }
  return row;
}

function personCard(person) {
  const card = copyOf("#person");
  card.dataset.id = person.id;
  paint(card, roster.colourOf(person.id));
  $(".avatar", card).textContent = [...person.name][0].toUpperCase();
  $("h2", card).textContent = person.name;
  $(".hint", card).textContent = spoken(person);
  showAdvice($(".advice", card), person.advice);
  $(".clips", card).append(...person.samples.map((clip, at) => clipRow(person, clip, `Clip ${at + 1}`)));
  for (const [name, action] of Object.entries({ add: addClip, rename, delete: erase })) {
    $(`[name=${name}]`, card).onclick = () => action(roster.people.get(person.id));
  }
  return card;
}

/** A card that stays keeps its buttons, so that the keyboard keeps its place. */
function updated(card, person) {
  const fresh = personCard(person);
  if (!card) return fresh;
  for (const part of ["header", ".advice", ".clips"]) $(part, card).replaceWith($(part, fresh));
  return card;
}

function draw() {
  const list = $("#people");
  const wanted = $("#find-person").value.trim().toLowerCase();
  const found = roster.sorted().filter(({ name }) => name.toLowerCase().includes(wanted));
  const cards = found.slice(0, MOST_SHOWN).map((person) => updated($(`[data-id="${person.id}"]`, list), person));
  if (cards.length !== list.childElementCount || cards.some((card, at) => card !== list.children[at])) {
    list.replaceChildren(...cards);
  }
  $("#more-people").hidden = found.length <= MOST_SHOWN;
  $("#more-people").textContent = `And ${found.length - MOST_SHOWN} more. Type a name to find them.`;
  $("#nobody").hidden = roster.people.size > 0;
  $("#find-person").hidden = roster.people.size === 0;
}

roster.addEventListener("change", draw);
$("#find-person").oninput = draw;
for (const button of $$("[data-enrol]")) button.onclick = enrolSomeone;
