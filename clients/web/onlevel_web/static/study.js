// Study mode: a participant talks with four tutors in turn, and rates each.

import { generate } from "./api.js";
import { mountComposer } from "./composer.js";
import { button, byId, element } from "./dom.js";
import { failureView } from "./failures.js";
import { LANGUAGES, languageOf } from "./languages.js";
import { fill } from "./patch.js";
import { announce } from "./speech.js";
import { ratingsForm, sessionList, setupForm, thanks, topicChoice } from "./study-forms.js";
import { exchange, roundView } from "./study-round.js";
import {
  currentTalk,
  findSession,
  openSession,
  placeOf,
  store,
  updateTalk,
} from "./study-store.js";
import { waitingView, watchModel } from "./waiting.js";

const ROUNDS = 6;

/** This tab's latest request: its `place` in a session, and a `stopper` until it has ended. */
let attempt = {};
let lastScreen = null;

const stop = () => attempt.stopper?.abort();
const composer = mountComposer(byId("composer"), "onlevel.study.drafts", {
  onSend: send,
  onStop: stop,
});

async function send(message) {
  stop();
  const session = findSession();
  const [{ level }, { method, rounds }] = [session, currentTalk(session)];
  // The reply belongs to the session as it is now, whatever happens to it in the meantime.
  const asked = structuredClone(session);
  const own = (attempt = { place: placeOf(session), stopper: new AbortController() });
  const { signal } = own.stopper;
  updateTalk(asked, (talk, unfinished) => (unfinished.message = message));
  watchModel(languageOf(level), signal, (reason) => ((own.reason = reason), render()));
  try {
    // No reply is shown until it is complete. `overgenerate` cannot stream, so streaming the other
    // methods would let the participant identify it.
    const { text, seed, words } = await generate({ rounds, message, level, method, signal });
    const spans = words.map(({ start, end }) => ({ start, end }));
    updateTalk(asked, (talk, unfinished) => {
      if (unfinished.message !== message) return;
      delete unfinished.message;
      talk.rounds.push({ message, text, seed, words: spans, marked: [], understood: null });
      announce(text, languageOf(level), session.speak);
    });
  } catch (error) {
    if (!signal.aborted) own.failure = error;
  }
  own.stopper.abort();
  own.stopper = null;
  render();
}

function render() {
  const session = findSession();
  const talk = session && currentTalk(session);
  const [screen, ...content] = screenOf(session, talk);
  byId("pause").hidden = !session;
  byId("progress").textContent = talk ? progress(session, talk) : "Study mode";
  byId("composer").hidden = screen !== "talk";
  fill(byId("rounds"), ...content);
  if (screen === "talk") {
    const writing = attempt.place === placeOf(session) && Boolean(attempt.stopper);
    const blocked = session.unfinished?.message || judged(talk) < talk.rounds.length;
    const language = languageOf(session.level);
    composer.show({ conversation: session.id, language, writing, blocked });
  }
  if (screen === lastScreen) return;
  lastScreen = screen;
  byId("log").scrollTop = 0;
  if (screen === "ratings") byId("rounds").lastChild.scrollIntoView();
}

const judged = (talk) => talk.rounds.filter((round) => round.understood !== null).length;

/** The name of the screen to show, and then its content. */
function screenOf(session, talk) {
  if (!session) return ["setup", setupForm(), sessionList()];
  if (!talk) return ["thanks", thanks(session)];
  const message = session.unfinished?.message;
  if (!talk.rounds.length && !message) return ["topics", topicChoice(session, chooseTopic)];
  const onJudged = () => byId("composer").hidden || (composer.focus(), (byId("log").scrollTop = 0));
  const rounds = talk.rounds.map((round, index) => roundView(session, round, index, onJudged));
  if (judged(talk) >= ROUNDS) return ["ratings", rounds, ratingsForm(session)];
  return ["talk", rounds, message && unanswered(session, talk, message)];
}

function progress(session, talk) {
  const { conversations } = session;
  const step = judged(talk) < ROUNDS ? `Round ${judged(talk) + 1} of ${ROUNDS}` : "Ratings";
  return `Tutor ${conversations.indexOf(talk) + 1} of ${conversations.length} · ${step}`;
}

function chooseTopic(topic) {
  updateTalk(findSession(), (talk) => (talk.topic = topic));
  send(LANGUAGES[languageOf(findSession().level)].topics[topic]);
}

function unanswered(session, { rounds }, message) {
  const { stopper, reason, failure } = attempt.place === placeOf(session) ? attempt : {};
  const view = (reply) => exchange(session, rounds.length, message, reply);
  if (stopper) return view(waitingView("", languageOf(session.level), reason));
  const withdraw = () => {
    if (rounds.length) composer.takeBack(message);
    updateTalk(session, (talk, unfinished) => delete unfinished.message);
  };
  const retry = button("Try again", () => send(message));
  return view([
    failure ? failureView(failure) : element("p", { class: "note" }, "This has no reply yet."),
    element("footer", {}, retry, button(rounds.length ? "Edit" : "Choose again", withdraw)),
  ]);
}

byId("pause").onclick = () => {
  stop();
  fill(byId("spoken"));
  openSession("");
};

composer.keepDraftsOf(store.state.sessions.map((session) => session.id));
store.redraw = render;
render();
