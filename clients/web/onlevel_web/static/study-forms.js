// Study mode's setup form, topic choice, ratings form, closing screen and session list.

import { button, download, element, iconButton } from "./dom.js";
import { LANGUAGES, languageOf } from "./languages.js";
import { notify } from "./notice.js";
import { canSpeak } from "./speech.js";
import { asExport, beginSession, openSession, store, updateTalk } from "./study-store.js";

const TOPICS_OFFERED = 3;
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
  // Without this, the browser would offer one participant's answers to the next.
  const attributes = { class: "card", autocomplete: "off", "data-key": title, onsubmit };
  return element("form", attributes, element("h2", {}, title), ...fields, submit);
}

export function setupForm() {
  const field = (label, control) => element("label", { class: "field" }, label, control);
  const groups = Object.values(LANGUAGES).map(({ name, levels }) => {
    const option = ([value, label]) => element("option", { value }, `${value} · ${label}`);
    return element("optgroup", { label: name }, Object.entries(levels).map(option));
  });
  const aloud = element("input", { type: "checkbox", role: "switch", name: "speak" });
  return form(
    "Compare four tutors",
    "Begin",
    (values) => beginSession({ ...values, speak: "speak" in values }),
    element("p", {}, "Six rounds with each, in a hidden order. Answers stay in this browser."),
    field("Participant", element("input", { name: "participant", required: true })),
    field("Level", element("select", { name: "level" }, groups)),
    canSpeak && element("label", { class: "switch" }, "Read replies aloud", aloud),
  );
}

export function topicChoice(session, onChoose) {
  const used = session.conversations.flatMap(({ topic, ratings }) => (ratings ? [topic] : []));
  const offered = session.topics.filter((topic) => !used.includes(topic)).slice(0, TOPICS_OFFERED);
  const choices = offered.map((topic) => button(topic, () => onChoose(topic)));
  return element(
    "section",
    { class: "welcome" },
    element("h2", {}, "Choose a topic"),
    element("p", {}, "After each reply, press or select whatever you did not understand."),
    element("div", { class: "topics", lang: languageOf(session.level) }, choices),
  );
}

export function ratingsForm(session) {
  const scales = Object.entries(QUESTIONS).map(([name, [question, ...ends]]) => {
    const point = (value) => {
      const choose = (talk, rest) => (rest.ratings = { ...rest.ratings, [name]: value });
      const checked = session.unfinished?.ratings?.[name] === value;
      const onchange = () => updateTalk(session, choose);
      const input = element("input", { type: "radio", name, required: true, checked, onchange });
      return element("label", {}, input, value);
    };
    return element(
      "fieldset",
      {},
      element("legend", {}, question),
      element("div", { class: "segments" }, SCALE.map(point)),
      element("div", { class: "ends" }, ...ends.map((end) => element("span", {}, end))),
    );
  });
  const finish = (talk, unfinished) => {
    talk.ratings = unfinished.ratings;
    delete unfinished.ratings;
  };
  return form("How was this tutor?", "Continue", () => updateTalk(session, finish), scales);
}

function exportButton(session, attributes) {
  const save = () => download(`study-${session.participant}.json`, asExport(session));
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

export function sessionList() {
  const rows = store.state.sessions.map((session, place) => {
    const rated = session.conversations.filter(({ ratings }) => ratings).length;
    const remove = () => {
      const isOther = ({ id }) => id !== session.id;
      store.update((state) => (state.sessions = state.sessions.filter(isOther)));
      // The notice names nobody, since the next participant may see it.
      const undo = () => store.update((state) => state.sessions.splice(place, 0, session));
      notify("Session deleted.", undo);
    };
    return element(
      "li",
      { "data-key": session.id },
      element("b", {}, session.participant),
      element("span", {}, `${session.level} · ${rated} of ${session.conversations.length} rated`),
      button("Open", () => openSession(session.id)),
      exportButton(session),
      iconButton("close", `Delete the session of ${session.participant}`, remove),
    );
  });
  return rows.length > 0 && element("ul", { class: "card sessions" }, rows);
}
