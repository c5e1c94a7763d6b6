// One stream on the screen. Events only update numbers; drawing waits for the next frame.

import * as api from "./api.js";
import { $, $$, copyOf, duration, setText } from "./dom.js";
import { nameStranger } from "./people.js";
import { COLOURS, paint, roster } from "./roster.js";
import { Tally, bars } from "./tally.js";

const MOST_LANES = 8;
const LEAST_SLOTS = 4; // a voice that had less is most likely a slip
const FRAMES = 400;
const FLOOR_DB = -70;
const WARNING_MS = 15000;
const LONG_NAME = 14;

const percent = (share) => `${Math.round(100 * share)}%`;
const chance = (probability) => percent(Math.min(0.99, probability)); // it is never certain
const signed = (score) => (score < 0 ? "−" : "+") + Math.abs(score).toFixed(1);

export class Card {
  node = copyOf("#card");
  #id;
  #tally = new Tally();
  #lanes = new Map();
  #named = new Map(); // who a label turned out to be, and at what second that was said
  #latest;
  #frames = { high: [], speech: [] };
  #warningTimer;

  constructor(id, name) {
    this.#id = id;
    $("h2", this.node).textContent = name ?? `Stream ${id.slice(0, 6)}`;
    $(".expand", this.node).hidden = !document.fullscreenEnabled;
    $(".expand", this.node).onclick = () =>
      document.fullscreenElement ? document.exitFullscreen() : this.node.requestFullscreen();
  }

  take(event) {
    if (event.type === "decision") {
      if (!this.#latest && event.end > 1) this.#recall();
      this.#tally.decision(event);
      this.#latest = event;
    } else if (event.type === "stalled") {
      this.#latest = { end: this.#latest?.end ?? 0, stalled: true };
    } else if (event.type === "turn") {
      const named = this.#named.get(event.stranger);
      this.#tally.turn(event.start < named?.at ? { ...event, speaker_id: named.id } : event);
    } else if (event.type === "frames") {
      for (const [tag, flags] of Object.entries(this.#frames)) this.#frames[tag] = [...flags, ...event[tag]].slice(-FRAMES);
    } else if (event.type === "surroundings") {
      this.#warn("The surroundings have changed.");
    } else if (event.detail) {
      this.#warn(event.detail);
    }
  }

  draw(withEvidence) {
    const decision = this.#latest ?? { end: 0 };
    setText($(".clock", this.node), duration(decision.end));
    const level = Math.min(0, Math.max(FLOOR_DB, decision.level ?? FLOOR_DB));
    $(".level", this.node).ariaValueNow = Math.round(level);
    $(".level i", this.node).style.transform = `scaleX(${1 - level / FLOOR_DB})`;
    this.#drawLanes();
    this.#drawNow(decision);
    if (withEvidence) this.#drawEvidence(decision);
  }

  async #recall() {
    const { turns } = await api.get("turns", { stream: this.#id, limit: 1000 }).catch(() => ({ turns: [] }));
    for (const turn of turns.reverse()) this.#tally.pastTurn(turn);
  }

  #warn(detail) {
    const note = Object.assign($(".warning", this.node), { textContent: detail, hidden: false });
    clearTimeout(this.#warningTimer);
    this.#warningTimer = setTimeout(() => (note.hidden = true), WARNING_MS);
  }

  #drawNow({ speech, accepted, speaker, speaker_id, stranger, probability, stalled }) {
    const now = $(".now", this.node);
    const name = speech ? (speaker ?? stranger ?? "Unknown") : stalled ? "No audio" : "Quiet";
    now.className = `now ${accepted ? "" : speech ? "stranger" : "quiet"}`;
    paint(now, accepted ? (this.#lanes.get(speaker_id)?.colour ?? roster.colourOf(speaker_id)) : undefined);
    setText($(".name", now), name);
    $(".name", now).classList.toggle("long", name.length > LONG_NAME);
    setText($(".chance", now), accepted ? chance(probability) : "");
  }

  #drawLanes() {
    const { totals } = this.#tally;
    const shown = (voice) => totals.get(voice) >= LEAST_SLOTS && (roster.people.has(voice) || voice.startsWith("Unknown"));
    const voices = [...totals.keys()].filter(shown);
    const sum = voices.reduce((slots, voice) => slots + totals.get(voice), 0);
    const recent = voices.slice(-MOST_LANES);
    for (const [voice, { node }] of this.#lanes) {
      if (!recent.includes(voice)) this.#lanes.delete(voice) && node.remove();
    }
    for (const voice of recent) {
      const { node } = this.#lanes.get(voice) ?? this.#addLane(voice);
      setText($("bdi", node), roster.people.get(voice)?.name ?? voice);
      setText($(".share", node), percent(totals.get(voice) / sum));
      $("path", node).setAttribute("d", bars(this.#tally.flags(voice)));
    }
  }

  #addLane(voice) {
    const lane = { node: copyOf("#lane") };
    const button = $("button", lane.node);
    if (roster.people.has(voice)) {
      button.remove();
      const taken = [...this.#lanes.values()].map(({ colour }) => colour);
      const choices = Array.from({ length: COLOURS }, (_, step) => (roster.colourOf(voice) + step) % COLOURS);
      lane.colour = choices.find((colour) => !taken.includes(colour)) ?? choices[0];
      paint(lane.node, lane.colour);
    } else {
      lane.node.classList.add("stranger");
      button.ariaLabel = `Name ${voice}`;
      button.onclick = async () => {
        const speaker = await nameStranger(this.#id, voice);
        if (!speaker) return;
        this.#named.set(voice, { id: speaker.id, at: this.#latest.end });
        this.#tally.merge(voice, speaker.id);
      };
    }
    $(".lanes", this.node).append(lane.node);
    this.#lanes.set(voice, lane);
    return lane;
  }

  #drawEvidence({ evidence, candidates: [closest] = [] }) {
    const { high, speech } = this.#frames;
    const padded = (flags) => [...new Array(FRAMES - flags.length).fill(false), ...flags];
    $("path.high", this.node).setAttribute("d", bars(padded(high), 0, 9));
    $("path.low", this.node).setAttribute("d", bars(padded(high.map((flag) => !flag)), 6, 3));
    $("path.spoken", this.node).setAttribute("d", bars(padded(speech), 10.5, 1.5));
    const values = [
      closest && `${closest.speaker}, ${chance(closest.probability)}`,
      evidence && signed(evidence.voice_score),
      evidence && `${signed(evidence.environment_score)}, weight ${evidence.environment_weight.toFixed(2)}`,
      evidence && (evidence.same_surroundings ? "As enrolled" : "Not as enrolled"),
    ];
    $$("dd", this.node).forEach((cell, at) => setText(cell, values[at] ?? "–"));
  }
}
