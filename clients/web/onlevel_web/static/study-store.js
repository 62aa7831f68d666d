// What study mode stores. A session is in the format that is exported for `onlevel eval study`, but
// for `unfinished`: the `message` that awaits its reply, and the `ratings` chosen so far.

import { LANGUAGES, languageOf } from "./languages.js";
import { clearNotices } from "./notice.js";
import { openStore } from "./store.js";

const METHODS = ["baseline", "detailed", "overgenerate", "fudge"];
const OPEN_IN_TAB = "onlevel.study.open";

export const store = openStore("onlevel.study", { version: 1, open: null, sessions: [] });

// Each tab stays in its own session, also over a reload. A new tab starts in the one opened last.
let openId = history.state?.[OPEN_IN_TAB] ?? store.state.open ?? "";
history.replaceState({ [OPEN_IN_TAB]: openId }, "");

export const findSession = (id = openId) => store.state.sessions.find((each) => each.id === id);

/** The conversation in progress. There is none once every tutor has been rated. */
export const currentTalk = (session) => session.conversations.find(({ ratings }) => !ratings);

/** Names a session's next round, so that a late answer can be told from a current one. */
export function placeOf(session) {
  const talk = currentTalk(session);
  return [session.id, session.conversations.indexOf(talk), talk?.rounds.length].join();
}

/** Changes a session and its conversation, unless another tab has moved on since `seen`. */
export function updateTalk(seen, change) {
  const place = placeOf(seen);
  store.update(() => {
    const session = findSession(seen.id);
    if (!session || placeOf(session) !== place) return;
    change(currentTalk(session), (session.unfinished ??= {}));
  });
}

/** An empty id shows the list of sessions. */
export function openSession(id) {
  openId = id;
  history.replaceState({ [OPEN_IN_TAB]: id }, "");
  clearNotices();
  store.update((state) => (state.open = id || null));
}

export function beginSession({ participant, level, speak }) {
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const conversations = shuffled(METHODS).map((method) => ({ method, topic: null, rounds: [] }));
  const topics = shuffled(Object.keys(LANGUAGES[languageOf(level)].topics));
  const format = { format: "onlevel-study", version: 1, id, started: new Date().toISOString() };
  const session = { ...format, participant, level, speak, topics, conversations };
  store.update((state) => state.sessions.push(session));
  openSession(id);
}

export const asExport = ({ unfinished, ...session }) =>
  JSON.stringify({ ...session, exported: new Date().toISOString() });

function shuffled(items) {
  const keyed = items.map((item) => [Math.random(), item]);
  return keyed.sort(([a], [b]) => a - b).map(([, item]) => item);
}
