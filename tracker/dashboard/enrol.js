// The dialog that enrols somebody, or adds to their clips, from a recording or from files.

import * as api from "./api.js";
import { captureMicrophone, wavFile } from "./capture.js";
import { $ } from "./dom.js";

const WANTED_S = 6; // of speech
const LONGEST_S = 60;
const FRAME_S = 0.01;
const SENTENCES = [
  "On a bright June morning we took the slow ferry across the harbour, bought fresh peaches at the market, and watched the fishing boats come home through the haze.",
  "My neighbour keeps five noisy geese and a shy brown goat, and every evening they gather by the garden gate, waiting for whatever is left of the vegetables.",
];

const dialog = $("#enrol");
const form = $("form", dialog);
const { name, files, channel, record, upload, retry, cancel } = form.elements;
let person, finish, stopRecording;

/** With a person, it adds to their clips. Resolves to the speaker, unless it was cancelled. */
export function enrol(known) {
  person = known;
  form.reset();
  $("h2", dialog).textContent = person ? `Another clip of ${person.name}` : "Enrol a voice";
  $("blockquote", dialog).textContent = SENTENCES[(person?.samples.length ?? 0) % SENTENCES.length];
  name.parentElement.hidden = name.disabled = Boolean(person);
  showProgress(0);
  showState("Record");
  dialog.showModal();
  return new Promise((resolve) => {
    let enrolled;
    finish = (speaker) => {
      enrolled = speaker;
      dialog.close();
    };
    dialog.onclose = () => {
      stopRecording?.();
      resolve(enrolled);
    };
  });
}

function showProgress(seconds) {
  const filled = Math.min(100, (100 * seconds) / WANTED_S);
  const ring = $(".ring", dialog);
  ring.style.setProperty("--filled", filled);
  ring.ariaValueNow = Math.round(filled);
  $("span", ring).textContent = `${seconds.toFixed(1)} s`;
}

function showState(label, { busy = false, problem = "" } = {}) {
  record.textContent = label;
  record.disabled = upload.disabled = busy;
  retry.hidden = channel.parentElement.hidden = true;
  $(".problem", dialog).textContent = problem;
}

function fail(error) {
  stopRecording?.();
  showState("Record", { problem: error.message });
}

async function startRecording() {
  showProgress(0);
  showState("Listening…", { busy: true });
  const capture = await captureMicrophone(fail);
  if (!dialog.open) return capture.stop();
  const blocks = [];
  let spoken = 0;
  // The server's own detector says what is speech, on a stream that nobody else is shown.
  const link = new api.Link("stream", { ...capture.format, mode: "file", frames: true, listed: "false" }, {
    onDown: () => fail(new Error("The server cannot be reached.")),
    onEvent({ type, speech, end, detail }) {
      if (type === "error") fail(new Error(detail));
      if (type !== "frames") return;
      showProgress((spoken += FRAME_S * speech.filter(Boolean).length));
      if (spoken < WANTED_S && end < LONGEST_S) return;
      stopRecording();
      save([wavFile(blocks, capture.format.sample_rate)]);
    },
  });
  capture.onSamples = (samples) => {
    blocks.push(samples);
    link.send(samples);
  };
  stopRecording = () => {
    stopRecording = undefined;
    capture.stop();
    link.close();
  };
}

/** A refusal keeps the clips, so that nobody has to talk again because of a name that is taken. */
async function save(clips, { force = false, side } = {}) {
  const body = new FormData();
  body.append("force", force);
  if (!person) body.append("name", name.value);
  if (side) body.append("channel", side);
  for (const clip of clips) body.append("audio", clip);
  showState("Saving…", { busy: true });
  try {
    finish(await api.post(person ? `speakers/${person.id}/samples` : "speakers", body));
  } catch (error) {
    const doubted = ["different_voice", "second_voice"].includes(error.code);
    const twoSided = error.code === "several_voices";
    if (doubted) error.message = error.message.replace("give `force`", "add it anyway");
    if (twoSided) error.message = "There are different people on the left and on the right. Which is it?";
    fail(error);
    channel.parentElement.hidden = !twoSided;
    retry.textContent = doubted ? "Add it anyway" : "Save again";
    retry.hidden = ["no_speech", "too_little_speech", "bad_audio"].includes(error.code);
    retry.onclick = () => form.reportValidity() && save(clips, { force: doubted, side: twoSided ? channel.value : side });
  }
}

form.onsubmit = (event) => {
  event.preventDefault();
  if (retry.hidden || event.submitter === document.activeElement) startRecording().catch(fail);
  else retry.click(); // Enter, in a name that has just been mended
};
cancel.onclick = () => dialog.close();
upload.onclick = () => form.reportValidity() && files.click();
files.onchange = () => {
  save([...files.files]);
  files.value = "";
};
dialog.ondrop = ({ dataTransfer }) => !upload.disabled && form.reportValidity() && save([...dataTransfer.files]);
