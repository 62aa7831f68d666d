// Study mode's setup form, ratings form, closing screen and session list.

import { button, download, element, iconButton, notify } from "./dom.js";
import { LANGUAGES } from "./languages.js";
import { canSpeak } from "./speech.js";

const SCALE = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
const QUESTIONS = {
  understandable: ["How well could you follow this tutor?", "Not at all", "Completely"],
  effortful: ["How much effort did the conversation take?", "None", "A great deal"],
  comfortable: ["How at ease were you?", "Not at all", "Completely"],
  natural: ["How naturally did the replies fit the conversation?", "Not at all", "Completely"],
  again: ["Would you choose this tutor another time?", "Never", "Certainly"],
};

function form(title, submitLabel, onValues, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    onValues(Object.fromEntries(new FormData(event.target)));
  };
  const submit = element("button", { class: "primary" }, submitLabel);
  return element("form", { class: "card", onsubmit }, element("h2", {}, title), ...fields, submit);
}

export function setupForm(onBegin) {
  const field = (label, control) => element("label", { class: "field" }, label, control);
  const groups = Object.values(LANGUAGES).map(({ name, levels }) => {
    const option = ([value, label]) => element("option", { value }, `${value} · ${label}`);
    return element("optgroup", { label: name }, Object.entries(levels).map(option));
  });
  const aloud = element("input", { type: "checkbox", role: "switch", name: "speak" });
  return form(
    "Compare four tutors",
    "Begin",
    (values) => onBegin({ ...values, speak: "speak" in values }),
    element("p", {}, "Six rounds with each, in a hidden order. Answers stay in this browser."),
    field("Participant", element("input", { name: "participant", required: true })),
    field("Level", element("select", { name: "level" }, groups)),
    canSpeak && element("label", { class: "switch" }, "Read replies aloud", aloud),
  );
}

export function ratingsForm(onRated) {
  const scales = Object.entries(QUESTIONS).map(([name, [question, ...ends]]) => {
    const point = (value) =>
      element("label", {}, element("input", { type: "radio", name, value, required: true }), value);
    return element(
      "fieldset",
      {},
      element("legend", {}, question),
      element("div", { class: "segments" }, SCALE.map(point)),
      element("div", { class: "ends" }, ...ends.map((end) => element("span", {}, end))),
    );
  });
  const asNumbers = (values) => Object.entries(values).map(([name, n]) => [name, Number(n)]);
  const onValues = (values) => onRated(Object.fromEntries(asNumbers(values)));
  return form("How was this tutor?", "Continue", onValues, scales);
}

function exportButton(session, attributes) {
  const save = () => download(`study-${session.participant}.json`, JSON.stringify(session));
  return button("Export", save, attributes);
}

export function thanks(session) {
  return element(
    "section",
    { class: "welcome" },
    element("h2", {}, "Thank you"),
    element("p", {}, "That was the last tutor. Give the exported file to whoever runs the study."),
    exportButton(session, { class: "primary" }),
  );
}

export function sessionList(store) {
  const rows = store.state.sessions.map((session) => {
    const rated = session.conversations.filter(({ ratings }) => ratings).length;
    const remove = () => {
      store.update((state) => (state.sessions = state.sessions.filter((s) => s !== session)));
      const undo = () => store.update((state) => state.sessions.push(session));
      notify(`Deleted the session of ${session.participant}.`, undo);
    };
    return element(
      "li",
      {},
      element("b", {}, session.participant),
      element("span", {}, `${session.level} · ${rated} of ${session.conversations.length} rated`),
      button("Open", () => store.update((state) => (state.open = session.id))),
      exportButton(session),
      iconButton("close", `Delete the session of ${session.participant}`, remove),
    );
  });
  return rows.length > 0 && element("ul", { class: "card sessions" }, rows);
}
